// Numbers the communicators of all jobs: each group, and each pair of a sender and a receiver.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "workload/jobs/workload.h"
#include "workload/ranks/layout.h"

namespace weft::study {

// A position in the CommTable.
enum class CommId : std::uint32_t {};

struct JobCommunicator {
  JobId job{};
  workload::Communicator communicator;

  auto operator<=>(const JobCommunicator&) const = default;
};

class CommTable {
 public:
  explicit CommTable(const workload::Workload& work) {
    for (std::uint32_t job = 0; job < work.job_count(); ++job) {
      const workload::Layout* layout = work.job(JobId{job}).layout();
      if (layout == nullptr) continue;
      for (const workload::PeerChannel& peer_channel : layout->peer_channels())
        comms_.push_back({JobId{job}, communicator_of(peer_channel.key)});
    }
    std::ranges::sort(comms_);
    comms_.erase(std::ranges::unique(comms_).begin(), comms_.end());
    comms_.shrink_to_fit();
  }

  std::size_t size() const { return comms_.size(); }
  const JobCommunicator& operator[](CommId id) const { return comms_[index_of(id)]; }

  // Empty if the communicator carries no traffic.
  std::optional<CommId> find(const JobCommunicator& comm) const {
    const auto found = std::ranges::lower_bound(comms_, comm);
    if (found == comms_.end() || *found != comm) return std::nullopt;
    return CommId{static_cast<std::uint32_t>(found - comms_.begin())};
  }

 private:
  std::vector<JobCommunicator> comms_;  // in order
};

}  // namespace weft::study
