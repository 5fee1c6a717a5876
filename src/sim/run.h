// Runs a prepared scenario.
#pragma once

#include <functional>
#include <optional>

#include "sim/result.h"
#include "sim/setup.h"

namespace weft::sim {

struct Progress {
  Time simulated;
  double share_delivered = 0;  // of all the jobs' payload
};

// None of these changes what is measured.
struct RunOptions {
  std::optional<unsigned> threads;  // default: as many as help
  bool list_links = false;
  std::function<void(const Progress&)> on_progress;  // called several times a second, on the caller's thread
};

Result run(const Setup& setup, const RunOptions& options = {});

}  // namespace weft::sim
