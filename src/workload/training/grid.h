// The ranks of a training job by their place on each axis of parallelism, and the groups that they form.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "workload/ranks/plan.h"
#include "workload/training/training.h"

namespace weft::workload {

class Grid {
 public:
  struct Groups {
    GroupId tensor{};
    GroupId data{};
    GroupId expert{};       // those that share out the experts
    GroupId expert_data{};  // those that hold the same experts
  };

  Grid(const TrainingWork& work, std::uint32_t gpus);

  std::uint32_t ranks() const { return static_cast<std::uint32_t>(groups_of_.size()); }
  std::uint32_t place(Rank rank, Axis axis) const {
    return index_of(rank) / strides_.at(index_of(axis)) % sizes_.at(index_of(axis));
  }
  // The rank at another place on one axis.
  Rank moved(Rank rank, Axis axis, std::uint32_t to) const {
    const std::uint32_t stride = strides_.at(index_of(axis));
    return Rank{index_of(rank) - place(rank, axis) * stride + to * stride};
  }

  const std::vector<std::vector<Rank>>& groups() const { return groups_; }
  const Groups& groups_of(Rank rank) const { return groups_of_[index_of(rank)]; }

 private:
  void add_groups(GroupId Groups::* kind, Axis axis, std::uint32_t members, std::uint32_t spacing);

  std::array<std::uint32_t, 3> sizes_;  // by axis
  std::array<std::uint32_t, 3> strides_{};
  std::vector<std::vector<Rank>> groups_;
  std::vector<Groups> groups_of_;
};

}  // namespace weft::workload
