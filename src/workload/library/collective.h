// A collective operation, and the settings of the library that carries it out.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/units.h"

namespace weft::workload {

// A position in a group.
using Member = std::uint32_t;

enum class CollectiveKind : std::uint8_t {
  kAllReduce,
  kAllGather,
  kReduceScatter,
  kAllToAll,
  kBroadcast,    // from the first member
  kSendReceive,  // each member sends to the next
};

// How an all-to-all divides every member's buffer: member m gets the part from bounds[m] to bounds[m + 1].
struct Shares {
  std::vector<double> bounds;  // rising from 0 to 1
  bool returning = false;      // the parts go back to where they came from
};

struct Collective {
  CollectiveKind kind = CollectiveKind::kAllReduce;
  // As nccl-tests counts it: for all-gather, reduce-scatter and all-to-all, all members' pieces together.
  Bytes size;
  const Shares* shares = nullptr;  // of an uneven all-to-all; they must outlive the job
  std::int64_t most_turns = 0;     // if not zero, the rings stop after so many turns: see shorten()

  bool operator==(const Collective&) const = default;
};

enum class Algorithm : std::uint8_t { kRing, kTree, kHierarchical };

struct Tuning {
  Algorithm algorithm = Algorithm::kRing;  // of all-reduce
  bool pxn = true;                         // of all-to-all
  std::uint32_t channels_per_nic = 2;
  Time launch_delay = Time::ns(8'400);  // NCCL's base latency for its Simple protocol
};

// "all-reduce".
std::string_view name_of(CollectiveKind kind);

// Bus bandwidth over size / time, as nccl-tests defines it.
double bus_factor(CollectiveKind kind, std::uint32_t members);

}  // namespace weft::workload
