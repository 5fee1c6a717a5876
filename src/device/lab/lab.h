// Runs real programs across a simulated fabric, against the wall clock.
#pragma once

#include <functional>
#include <string>

#include "device/lab/outcome.h"
#include "device/lab/plan.h"

namespace weft::lab {

struct Options {
  bool output_to_stderr = false;  // what the commands print
  std::function<void(const std::string&)> warn;
};

// The process must have one thread. It stays in the lab's namespaces, and so has no network afterwards.
Outcome run(const Plan& plan, const Options& options);

}  // namespace weft::lab
