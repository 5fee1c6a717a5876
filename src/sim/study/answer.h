// Runs a scenario at its fidelity, with its weeks of failures if it asks for them.
#pragma once

#include <optional>
#include <vector>

#include "sim/run/run.h"
#include "sim/study/operations/operations.h"
#include "sim/study/sampled/sampling.h"

namespace weft::study {

struct Answer {
  sim::Result result;
  std::optional<Sampling> sampling;
  std::vector<Operations> operations;   // by job, or none
  std::uint64_t packets_simulated = 0;  // of every kind, with the samples of [operations]
};

// Taps, watches and the list of links are for runs of every packet.
Answer answer(const sim::Setup& setup, const sim::RunOptions& options = {});

}  // namespace weft::study
