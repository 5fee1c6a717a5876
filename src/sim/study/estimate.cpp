#include "sim/study/estimate.h"

#include <algorithm>

#include "workload/jobs/connection_forecast.h"
#include "workload/jobs/workload.h"
#include "workload/ranks/layout.h"

namespace weft::study {
namespace {

bool has_all_to_all(const sim::Setup& setup) {
  return workload::forecast_connections(setup.scenario.jobs, setup.scenario.cluster) > 0;
}

// Of composing the jobs at fair rates. The constants are fitted to the examples, as are those below.
sim::Estimate with_cost_of_composing(sim::Estimate estimate, const sim::Setup& setup) {
  // An all-to-all loads more links than a ring does.
  const double seconds_per_operation = has_all_to_all(setup) ? 0.7e-6 : 0.2e-6;
  constexpr double kSecondsPerConnection = 4e-6;
  constexpr double kSecondsPerFlow = 1.5e-5;
  constexpr std::int64_t kBytesPerConnection = 150;
  constexpr std::int64_t kBytesPerRank = 12'000;  // of those that lead their teams
  const std::int64_t connections = std::ssize(setup.workload->connections());
  estimate.cpu_seconds = sim::kSecondsToStart + static_cast<double>(connections) * kSecondsPerConnection;
  estimate.memory = sim::kMemoryToStart + Bytes(connections * kBytesPerConnection);
  for (std::uint32_t job = 0; job < setup.workload->job_count(); ++job) {
    const workload::Layout* layout = setup.workload->job(JobId{job}).layout();
    if (layout == nullptr) {
      estimate.cpu_seconds +=
          static_cast<double>(setup.workload->job(JobId{job}).transfers()) * kSecondsPerFlow;
      continue;
    }
    estimate.cpu_seconds += static_cast<double>(layout->operations_read()) * seconds_per_operation;
    estimate.memory += Bytes(kBytesPerRank) * (layout->plan().ranks() / layout->plan().ranks_in_lockstep());
  }
  estimate.unshared_memory = estimate.memory;
  return estimate;
}

// The healthy fabric and each set of faults have one budget each.
double seconds_of_samples(const sim::Setup& setup, const sim::Estimate& step, double sets_of_faults) {
  // A healthy fabric needs few samples, unless there is an all-to-all. With faults they are taken in
  // full, and so are their onsets.
  const double share_if_healthy = has_all_to_all(setup) ? 1 : 0.003;
  constexpr double kCostWithFaults = 2.5;
  // A sample has only a few operations, however large the cluster is.
  constexpr double kMostPackets = 2e8;
  const sim::Scenario& scenario = setup.scenario;
  double steps = 1;
  for (const workload::JobSpec& job : scenario.jobs) steps = std::max<double>(steps, steps_of(job));
  const double budget = ratio(*scenario.sampling.budget, scenario.transport.mtu) * setup.topology->gpus();
  const double one_set = std::min({budget, kMostPackets, static_cast<double>(step.data_packets) * steps}) *
                         step.seconds_per_packet;
  return one_set * (sets_of_faults == 0 ? share_if_healthy : (1 + sets_of_faults) * kCostWithFaults);
}

}  // namespace

sim::Estimate estimate_answer(const sim::Setup& setup) {
  // Sampling composes the jobs again after each round of samples.
  constexpr double kCompositionsOverFlows = 2;
  constexpr double kShareOfMemoryInSample = 0.33;  // every device is built, but few connections
  const sim::Scenario& scenario = setup.scenario;
  sim::Estimate estimate = sim::estimate(setup);
  const double failures =
      scenario.operations.duration ? 2.0 * setup.topology->tiers() * scenario.operations.samples : 0;
  if (scenario.fidelity == sim::Fidelity::kPacket) {
    if (failures > 0) estimate.cpu_seconds += seconds_of_samples(setup, estimate, failures);
    return estimate;
  }
  const sim::Estimate composing = with_cost_of_composing(estimate, setup);
  if (scenario.fidelity == sim::Fidelity::kFlow) return composing;
  estimate.cpu_seconds =
      composing.cpu_seconds * kCompositionsOverFlows +
      seconds_of_samples(setup, estimate, static_cast<double>(scenario.faults.size()) + failures);
  estimate.memory =
      composing.memory + (estimate.memory - estimate.unshared_memory).scaled(kShareOfMemoryInSample);
  estimate.unshared_memory = composing.memory;
  return estimate;
}

unsigned cores_used(const sim::Setup& setup, const sim::RunOptions& options) {
  if (setup.scenario.fidelity == sim::Fidelity::kFlow) return 1;
  return sim::threads_for(setup, options) * options.team->size();
}

}  // namespace weft::study
