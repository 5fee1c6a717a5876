#include "sim/assembly/composition_limits.h"

#include <fmt/core.h>

#include "core/error.h"
#include "core/text/quantity_text.h"
#include "core/text/text.h"
#include "network/fabric/faults/fault_plan.h"
#include "workload/jobs/workload.h"

namespace weft::sim {
namespace {

constexpr Time kLongestSampledJob = Time::seconds(Period::kSecondsInDay * 7);
constexpr Bytes kMostSampledPayload = Bytes::gib(std::int64_t{1} << 32);

// The workload of a sampled scenario holds only one step of each job.
void check_length_of_steps(const Setup& setup, JobId id) {
  const workload::JobSpec& spec = setup.scenario.jobs[index_of(id)];
  const workload::Job& job = setup.workload->job(id);
  const std::int64_t steps = workload::steps_of(spec);
  if (job.ideal_time() > kLongestSampledJob / steps || job.payload() > kMostSampledPayload / steps) {
    throw SettingError({fmt::format("job.{}.iterations", index_of(id))},
                       fmt::format("job {} is beyond the limits of a simulated week and 2^62 bytes: lower "
                                   "iterations, and ask about longer times with [operations]",
                                   in_quotes(spec.name)));
  }
}

void check_number_of_events(const Setup& setup) {
  constexpr double kMostEvents = 2e6;
  const OperationsSettings& operations = setup.scenario.operations;
  const topology::Topology& topology = *setup.topology;
  const std::uint32_t in_server = setup.scenario.cluster.gpus_per_server;
  const double a_year =
      static_cast<double>(topology.links()) / topology.planes() *
          (operations.link_flaps_per_year + operations.link_failures_per_year) +
      topology.switches() * operations.switch_failures_per_year +
      topology.gpus() * (operations.nic_failures_per_year + operations.gpu_failures_per_year +
                         operations.failures_of_server(in_server) / in_server);
  const double events = a_year * ratio(*operations.duration, kYear);
  if (events <= kMostEvents) return;
  throw SettingError({"operations.duration"},
                     fmt::format("these rates give about {:.2g} failures, and the limit is {}: shorten "
                                 "operations.duration",
                                 events, grouped(static_cast<std::uint64_t>(kMostEvents))));
}

}  // namespace

bool is_quick_flap(const fabric::FaultSpec& fault, const Setup& setup) {
  constexpr std::int64_t kRoundTrips = 16;
  return fault.kind == fabric::FaultKind::kFlap && fault.every <= setup.round_trip * kRoundTrips;
}

void check_jobs_for_composing(const Setup& setup) {
  const Scenario& scenario = setup.scenario;
  for (std::uint32_t job = 0; job < scenario.jobs.size(); ++job) {
    if (scenario.fidelity != Fidelity::kPacket) check_length_of_steps(setup, JobId{job});
    if (const auto* checkpoints = std::get_if<workload::CheckpointWork>(&scenario.jobs[job].work);
        checkpoints != nullptr && scenario.operations.duration) {
      throw SettingError({fmt::format("job.{}.checkpoint.every", index_of(checkpoints->of))},
                         "[operations] does not follow the traffic of checkpoints: leave out one of the two");
    }
    if (!scenario.operations.duration || setup.workload->job(JobId{job}).layout() != nullptr) continue;
    throw SettingError(
        {"operations.duration"},
        fmt::format("job {} cannot run for weeks, as its flows do not repeat: that takes a model, a "
                    "collective or a trace",
                    in_quotes(scenario.jobs[job].name)));
  }
  if (scenario.operations.duration) check_number_of_events(setup);
}

// At each outage a composition looks at every faulty link and every operation under way.
void check_faults_for_composing(const Setup& setup) {
  constexpr double kMostLooks = 1e9;
  const Scenario& scenario = setup.scenario;
  Time end;
  for (std::uint32_t job = 0; job < scenario.jobs.size(); ++job)
    end = std::max(end, setup.workload->start_of(JobId{job}) +
                            setup.workload->job(JobId{job}).ideal_time() * steps_of(scenario.jobs[job]));
  end = std::min(end, scenario.time_limit.value_or(end));
  const std::vector<fabric::ResolvedFault>& faults = setup.faults->faults();
  double looks = setup.topology->gpus();
  for (const fabric::ResolvedFault& fault : faults) looks += static_cast<double>(fault.links.size());
  for (std::size_t index = 0; index < faults.size(); ++index) {
    const fabric::FaultSpec& spec = faults[index].spec;
    if (spec.kind != fabric::FaultKind::kFlap || is_quick_flap(spec, setup)) continue;
    const double outages = ratio(std::min(spec.until.value_or(end), end) - spec.at, spec.every) *
                           static_cast<double>(faults[index].links.size());
    if (outages * std::max(looks, 1000.0) <= kMostLooks) continue;
    throw SettingError(
        {fmt::format("fault.{}.every", index)},
        fmt::format(
            "these links flap about {:.2g} times while the jobs run, which is too often to follow: give "
            "the fault an until, or set operations.link_flaps_per_year",
            outages));
  }
}

}  // namespace weft::sim
