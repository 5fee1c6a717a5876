#include "workload/training/grid.h"

namespace weft::workload {

Grid::Grid(const TrainingWork& work, std::uint32_t gpus)
    : sizes_{work.tp, gpus / work.tp / work.pp, work.pp}, groups_of_(gpus) {
  std::uint32_t stride = 1;
  for (const Axis axis : work.rank_order) {
    strides_.at(index_of(axis)) = stride;
    stride *= sizes_.at(index_of(axis));
  }
  const std::uint32_t dp = sizes_.at(index_of(Axis::kData));
  add_groups(&Groups::tensor, Axis::kTensor, work.tp, 1);
  add_groups(&Groups::data, Axis::kData, dp, 1);
  if (work.model.experts == 0) return;
  add_groups(&Groups::expert, Axis::kData, work.ep, 1);
  add_groups(&Groups::expert_data, Axis::kData, dp / work.ep, work.ep);
}

void Grid::add_groups(GroupId Groups::* kind, Axis axis, std::uint32_t members, std::uint32_t spacing) {
  for (std::uint32_t first = 0; first < ranks(); ++first) {
    const std::uint32_t start = place(Rank{first}, axis);
    if (start / spacing % members != 0) continue;
    const GroupId id{static_cast<std::uint32_t>(groups_.size())};
    std::vector<Rank>& group = groups_.emplace_back();
    for (std::uint32_t member = 0; member < members; ++member) {
      group.push_back(moved(Rank{first}, axis, start + member * spacing));
      groups_of_[index_of(group.back())].*kind = id;
    }
  }
}

}  // namespace weft::workload
