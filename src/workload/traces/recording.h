// A trace that lists every operation of every rank, as GOAL schedules and Chakra traces do.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/error.h"
#include "workload/traces/trace.h"

namespace weft::workload {

struct RecordedOperation {
  // Its dependencies are positions in its rank's list, and its label is not used.
  Operation operation;
  std::string label;
  std::uint32_t line = 0;
  double flops = 0;       // of compute that has no duration
  std::uint32_t nic = 0;  // of a send
};

struct RecordedRank {
  std::string file;
  std::vector<RecordedOperation> operations;
};

struct RecordedGroup {
  std::string name;
  std::vector<Rank> ranks;  // empty if the trace does not say: it is then the ranks that call it
  // Or it stands for many groups, each of the ranks that differ only in these dimensions.
  std::vector<bool> dimensions;
};

// An all-gather's size is here what one member puts in. Every rank that is named exists.
struct Recording {
  std::vector<RecordedRank> ranks;
  std::vector<RecordedGroup> groups;
  std::uint32_t nics = 1;       // of each rank
  bool stands_for_all = false;  // it has one rank of a job whose ranks all do the same
  std::vector<std::string> notes;
};

// Reorders the operations so that each follows those it depends on, and otherwise keeps its place. Returns
// where each was before. Throws an InputError that names a cycle.
std::vector<std::size_t> sort_by_dependencies(RecordedRank& rank);

// Throws an InputError that names a receive for which there are too few sends. Returns the number of sends
// that no receive will take.
std::uint64_t check_receives(const Recording& recording);

// Each rank must have been through sort_by_dependencies().
std::shared_ptr<const Trace> make_trace(Recording recording);

}  // namespace weft::workload
