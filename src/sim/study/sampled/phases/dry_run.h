// A dry run of one step of each job, without packets: an operation's time depends only on its size. It shows
// what each communicator does, and which of them run in lockstep.
#pragma once

#include <cstdint>
#include <vector>

#include "sim/scenario/setup.h"
#include "sim/study/sampled/phases/comm_table.h"

namespace weft::study {

// What a communicator does in a step.
struct CommProfile {
  struct Item {
    workload::Collective collective;
    workload::Purpose purpose{};
    std::int64_t times = 0;
    Time gap;  // the median idle time of the communicator before it
  };

  Time first_start;
  std::vector<Item> items;  // in order of first appearance
};

// The operation's time at the NIC's rate, which is used until there is a sample.
Time nominal_time(const sim::Setup& setup, JobId job, const workload::Collective& collective);

// Returns a profile for each CommId.
std::vector<CommProfile> profile_communicators(const sim::Setup& setup, const CommTable& comms);

}  // namespace weft::study
