// How long the library takes over one operation if only the NICs hold it back.
//
// The ranks' own programs run it piece by piece, as they do over packets. So launches, thread blocks, the
// proxy, clear-to-send and the scale-up network all count, and are described nowhere else.
#pragma once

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

// Every NIC runs at its rate over `slowdown`. A message ends at its receiver.
Time library_time(const sim::Setup& setup, const workload::Layout& layout,
                  const workload::Communicator& communicator, const Work& work,
                  double slowdown);

}  // namespace weft::flow
