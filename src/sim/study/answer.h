// Runs a scenario at its fidelity, and then simulates weeks of random failures if it has [operations].
#pragma once

#include <optional>
#include <vector>

#include "sim/run/run.h"
#include "sim/study/operations/operations.h"
#include "sim/study/sampling.h"

namespace weft::study {

struct Answer {
  sim::Result result;
  std::optional<Sampling> sampling;
  std::vector<Operations> operations;   // by job, or none
  std::uint64_t packets_simulated = 0;  // of every kind, with the samples of [operations]
};

// The taps and watches in `options` apply only at packet fidelity.
Answer answer(const sim::Setup& setup, const sim::RunOptions& options = {});

}  // namespace weft::study
