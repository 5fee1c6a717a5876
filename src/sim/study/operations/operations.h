// What weeks of failures cost a job, as the [operations] table asks: a Monte Carlo estimate over many
// histories.
#pragma once

#include <optional>
#include <vector>

#include "sim/scenario/setup.h"
#include "sim/study/operations/failure_class.h"

namespace weft::study {

struct Operations {
  // The figure of the seed's own history, and its spread over many histories.
  struct Figure {
    double drawn = 0;
    double mean = 0;
    double p5 = 0;
    double p95 = 0;
  };

  // Means over the histories.
  struct Loss {
    double restarts = 0;
    double gpu_hours = 0;
  };

  Period duration;
  std::uint32_t histories = 0;
  std::vector<FailureClass> classes;
  std::vector<std::uint64_t> events;  // by class
  std::vector<Loss> losses;           // likewise
  Loss to_network;
  double gpu_hours_in_checkpoints = 0;
  std::uint32_t spare_servers = 0;
  double gpu_hour_usd = 0;
  Figure availability;
  Figure restarts;
  Figure gpu_hours_lost;
  Figure cost_usd;                      // of those hours
  std::optional<Figure> days_to_train;  // if the job has `tokens`, and makes progress in every history
};

// `days_to_train` is without failures.
Operations simulate_operations(const sim::Setup& setup, JobId job, std::vector<FailureClass> classes,
                               std::optional<double> days_to_train);

}  // namespace weft::study
