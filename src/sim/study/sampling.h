// What a composed result rests on: what was simulated, what was extrapolated, and how wrong that may be.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/flow/composer/job_progress.h"

namespace weft::study {

// A job whose error estimate is above this gets a note.
inline constexpr double kErrorThatNeedsPackets = 0.25;

struct PhaseResult {
  JobId job{};
  std::string operation;    // "expert all-to-all of 448MiB from GPU 0"
  std::uint64_t sites = 0;  // the communicators that run it at once
  std::vector<std::string> beside;
  std::vector<std::uint32_t> faults;  // positions in the scenario
  double share_of_step = 0;
  // In its longest sample: below 1 for a part, and 0 if it has none.
  double times_simulated = 0;
  std::int64_t times_run = 0;  // by the job, in this phase or another
  std::optional<Time> time;    // at its slowest communicator; empty if one cannot finish
  double uncertainty = 0;
  bool settled = true;
  bool scale_up = false;  // each of its communicators lies in one scale-up domain
};

struct SampledJob {
  std::uint32_t gpus = 0;
  std::int64_t steps = 0;
  std::int64_t steps_walked = 0;
  std::optional<double> error;       // of its time, as a share
  std::optional<Time> healthy_time;  // without the faults
  std::optional<double> gpu_hours_lost;
  std::uint64_t restarts = 0;
  std::vector<flow::Stretch> stretches;
};

struct Sampling {
  bool is_of_fair_rates = false;  // and of no samples
  std::uint64_t runs = 0;
  std::uint64_t packets_simulated = 0;  // data packets
  double packets_represented = 0;       // that a run of every packet would have
  std::vector<PhaseResult> phases;      // by falling share of a step
  std::vector<SampledJob> jobs;
};

}  // namespace weft::study
