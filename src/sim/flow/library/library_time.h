// How long the library takes over one operation if only the NICs hold it back.
//
// The ranks' own programs run it piece by piece, as they do over packets. So launches, thread blocks, the
// proxy, clear-to-send and the scale-up network all count, and are described nowhere else.
#pragma once

#include <map>
#include <tuple>

#include "sim/scenario/setup.h"
#include "workload/ranks/layout.h"

namespace weft::flow {

// A collective, or a message, of which only the size counts.
struct Work {
  workload::Collective collective;
  bool is_eager = false;
  // It comes straight after the same operation, and overlaps its end. Its time is what it adds to that one.
  bool follows_itself = false;

  bool operator==(const Work&) const = default;
};

class LibraryTimes {
 public:
  // The setup must outlive this object.
  explicit LibraryTimes(const sim::Setup& setup) : setup_(setup) {}

  // Operations that are alike are run once. A message ends at its receiver.
  Time time_of(JobId job, const workload::Communicator& communicator, const Work& work);

 private:
  using Key = std::tuple<JobId, workload::CollectiveKind, Bytes, const workload::Shares*, std::uint64_t>;

  std::optional<Time> extrapolate(JobId job, const workload::Communicator& communicator, const Work& work);

  const sim::Setup& setup_;
  std::map<Key, Time> times_;
};

}  // namespace weft::flow
