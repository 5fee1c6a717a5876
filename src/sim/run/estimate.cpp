#include "sim/run/estimate.h"

#include <algorithm>

#include "network/topology/topology.h"
#include "sim/host/goodput.h"
#include "sim/host/qp_table.h"
#include "workload/jobs/connection_forecast.h"
#include "workload/jobs/workload.h"
#include "workload/ranks/layout.h"

namespace weft::sim {
namespace {

// The constants of this file are fitted to the runs of bench/speed.py, on one core of the machine that
// docs/performance.md names.
constexpr std::int64_t kBytesPerConnectionRecord = 200;  // in the job and in the result

// Of both ends' QPs. An MRC NIC with many parks those that are idle.
Bytes memory_of_qps(const Scenario& scenario, std::int64_t connections, std::int64_t nics) {
  constexpr std::int64_t kBytesPerWholeQp = 1'500;
  constexpr std::int64_t kBytesPerParkedQp = 250;
  constexpr std::int64_t kBytesPerFurtherQp = 50;  // most are never used
  const std::int64_t whole =
      scenario.transport.kind == TransportKind::kMrc ? std::min(connections, nics * kFewQps) : connections;
  return Bytes(whole * kBytesPerWholeQp + (connections - whole) * kBytesPerParkedQp +
               connections * (scenario.transport.qps - 1) * kBytesPerFurtherQp);
}

Bytes memory_of_devices(const Setup& setup, std::int64_t packets, std::int64_t hosts_at_work) {
  const bool is_scheduled = fabric::is_scheduled(setup.scenario.switching.kind);
  const std::int64_t bytes_per_port = is_scheduled ? 400 : 100;
  constexpr std::int64_t kBytesPerHost = 1'700;
  constexpr std::int64_t kBytesPerPacketInFlight = 75;
  // Senders fill the VOQs far beyond a window.
  const double windows = is_scheduled ? 4 : 1.5;
  const Bytes window = setup.scenario.cluster.nic_rate.bytes_in(setup.round_trip).scaled(windows);
  const std::int64_t in_flight = std::min(packets, hosts_at_work * (window / setup.scenario.transport.mtu));
  return Bytes(static_cast<std::int64_t>(setup.topology->links()) * 2 * bytes_per_port +
               setup.topology->gpus() * kBytesPerHost + in_flight * kBytesPerPacketInFlight);
}

double seconds_per_packet(const Setup& setup, Bytes memory) {
  const double per_hop = fabric::is_scheduled(setup.scenario.switching.kind) ? 2.1e-7 : 1.2e-7;
  const double beyond_the_cache = memory > Bytes::mib(200) ? 1.5 : 1;
  return per_hop * beyond_the_cache * static_cast<double>(setup.topology->longest_path().size());
}

// The ideal library shares the scale-up network out afresh for each piece.
double seconds_per_scale_up_byte(const workload::Job& job) {
  return job.layout() != nullptr && job.layout()->tuning().library.is_ideal() ? 2.5e-11 : 4e-12;
}

}  // namespace

Estimate estimate_connections(const Scenario& scenario) {
  const auto connections =
      static_cast<std::int64_t>(workload::forecast_connections(scenario.jobs, scenario.cluster));
  const Bytes records = Bytes(kBytesPerConnectionRecord) * connections;
  // Without packets no connection gets a QP.
  const std::int64_t with_qps = scenario.fidelity == Fidelity::kFlow ? 0 : connections;
  return {.memory = records + memory_of_qps(scenario, with_qps, 0), .unshared_memory = records};
}

Estimate estimate(const Setup& setup) {
  constexpr double kSecondsPerPort = 4e-7;
  constexpr double kSecondsPerConnection = 4e-6;
  constexpr std::int64_t kBytesPerPortReading = 16;

  const workload::Workload& workload = *setup.workload;
  Estimate result{
      .payload = workload.payload(), .ideal = workload.ideal_end(), .cpu_seconds = kSecondsToStart};
  std::int64_t hosts_at_work = 0;
  Bytes scale_up;
  for (std::uint32_t index = 0; index < workload.job_count(); ++index) {
    const workload::Job& job = workload.job(JobId{index});
    result.flows += job.transfers();
    scale_up += job.scale_up_payload();
    hosts_at_work += std::ssize(job.gpus());
    result.cpu_seconds += job.scale_up_payload().real() * seconds_per_scale_up_byte(job);
  }
  const std::int64_t packets =
      (result.payload - scale_up) / setup.scenario.transport.mtu + static_cast<std::int64_t>(result.flows);
  const auto ports = static_cast<std::int64_t>(setup.topology->links()) * 2;
  const std::int64_t between_nics = std::ranges::count(
      workload.connections(), false, [](const workload::Connection& each) { return each.scale_up; });
  result.data_packets = static_cast<std::uint64_t>(packets);
  // One thread's tally of goodput, and the result's copy.
  const std::int64_t timeline_steps = std::min(result.ideal / Time::us(1), Goodput::kMostSteps);
  const Bytes timelines = Bytes(sizeof(Bytes) * 2) * timeline_steps * workload.job_count();
  result.unshared_memory =
      kMemoryToStart + timelines +
      Bytes(ports * kBytesPerPortReading + std::ssize(workload.connections()) * kBytesPerConnectionRecord);
  result.memory = result.unshared_memory + memory_of_devices(setup, packets, hosts_at_work) +
                  memory_of_qps(setup.scenario, between_nics, hosts_at_work);
  result.seconds_per_packet = seconds_per_packet(setup, result.memory);
  const Time limit = setup.scenario.time_limit.value_or(result.ideal);
  const double share_run = limit < result.ideal ? ratio(limit, result.ideal) : 1;
  result.cpu_seconds += static_cast<double>(packets) * share_run * result.seconds_per_packet +
                        static_cast<double>(ports) * kSecondsPerPort +
                        static_cast<double>(between_nics) * kSecondsPerConnection;
  return result;
}

}  // namespace weft::sim
