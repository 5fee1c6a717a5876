#include "sim/run/estimate.h"

#include <algorithm>

#include "network/topology/topology.h"
#include "sim/host/goodput.h"
#include "workload/jobs/connection_forecast.h"
#include "workload/jobs/workload.h"

namespace weft::sim {
namespace {

constexpr std::int64_t kBytesPerConnection = 1'700;
constexpr std::int64_t kBytesPerConnectionRecord = 250;  // in the job and in the result

}  // namespace

Estimate estimate_connections(const Scenario& scenario) {
  const auto connections =
      static_cast<std::int64_t>(workload::forecast_connections(scenario.jobs, scenario.cluster));
  return {.memory = Bytes(kBytesPerConnection + kBytesPerConnectionRecord) * connections,
          .unshared_memory = Bytes(kBytesPerConnectionRecord) * connections};
}

Estimate estimate(const Setup& setup) {
  // Fitted to the runs of bench/scale.py, on one core of the machine that docs/performance.md names.
  constexpr double kSecondsPerPacketHop = 2e-7;
  constexpr double kSecondsPerPort = 1e-6;
  constexpr double kSecondsPerConnection = 2e-5;
  constexpr double kSecondsPerScaleUpByte = 2e-12;  // on a ring in a server of 8
  constexpr std::int64_t kBytesPerPort = 170;
  constexpr std::int64_t kBytesPerPortReading = 96;
  constexpr std::int64_t kBytesPerHost = 2'500;
  constexpr std::int64_t kBytesPerFurtherQp = 50;  // most are never used
  constexpr std::int64_t kBytesPerPacketInFlight = 100;

  const workload::Workload& workload = *setup.workload;
  const topology::Topology& topology = *setup.topology;
  const TransportSettings& transport = setup.scenario.transport;
  Estimate result{.payload = workload.payload(), .ideal = workload.ideal_end()};
  std::int64_t hosts_at_work = 0;
  Bytes scale_up;
  for (std::uint32_t job = 0; job < workload.job_count(); ++job) {
    result.flows += workload.job(JobId{job}).transfers();
    scale_up += workload.job(JobId{job}).scale_up_payload();
    hosts_at_work += std::ssize(workload.job(JobId{job}).gpus());
  }
  const std::int64_t packets =
      (result.payload - scale_up) / transport.mtu + static_cast<std::int64_t>(result.flows);
  const auto ports = static_cast<std::int64_t>(topology.links()) * 2;
  const std::int64_t connections = std::ssize(workload.connections());
  const std::int64_t in_flight = std::min(
      packets,
      hosts_at_work * (setup.scenario.cluster.nic_rate.bytes_in(setup.round_trip) * 3 / 2 / transport.mtu));
  result.data_packets = static_cast<std::uint64_t>(packets);
  result.cpu_seconds = static_cast<double>(packets) * static_cast<double>(topology.longest_path().size()) *
                           kSecondsPerPacketHop +
                       static_cast<double>(ports) * kSecondsPerPort +
                       static_cast<double>(connections) * kSecondsPerConnection +
                       scale_up.real() * kSecondsPerScaleUpByte;
  // One thread's tally of goodput, and the result's copy.
  const std::int64_t timeline_steps = std::min(result.ideal / Time::us(1), Goodput::kMostSteps);
  const Bytes timelines = Bytes(sizeof(Bytes) * 2) * timeline_steps * workload.job_count();
  result.unshared_memory = Bytes::mib(6) + timelines +
                           Bytes(ports * kBytesPerPortReading + connections * kBytesPerConnectionRecord);
  result.memory = result.unshared_memory +
                  Bytes(ports * kBytesPerPort + topology.gpus() * kBytesPerHost +
                        connections * (kBytesPerConnection + (transport.qps - 1) * kBytesPerFurtherQp) +
                        in_flight * kBytesPerPacketInFlight);
  return result;
}

}  // namespace weft::sim
