#include "sim/census.h"

#include "sim/fault_impact.h"

namespace weft::sim {
namespace {

Counters sum_counters(const Network& network, const engine::Scheduler& scheduler) {
  Counters mine = scheduler.counters();
  mine.packets_in_flight = scheduler.packets_on_links() + network.packets_queued();
  Counters sum;
  for (const Counters& part : network.team().gather(mine)) sum += part;
  return sum;
}

fabric::SchedulingStats merge_scheduling(const Network& network) {
  fabric::SchedulingStats whole;
  for (const fabric::SchedulingStats& part : network.team().gather(network.scheduling())) merge(whole, part);
  return whole;
}

Goodput sum_goodput(const Network& network) {
  std::vector<Goodput> parts =
      network.team().gather_all(std::vector(network.goodput().begin(), network.goodput().end()));
  for (std::size_t index = 1; index < parts.size(); ++index) parts.front().add(std::move(parts[index]));
  return std::move(parts.front());
}

std::vector<workload::JobOutcome> outcomes_of(const workload::Workload& workload, const Network& network) {
  std::vector<Packer> reports(workload.job_count());
  for (const HostGroup* hosts : network.hosts()) {
    for (const HostGroup::Running& running : hosts->programs())
      running.program->report(reports[index_of(running.job)]);
  }
  std::vector<workload::JobOutcome> outcomes;
  outcomes.reserve(workload.job_count());
  for (std::uint32_t job = 0; job < workload.job_count(); ++job) {
    const Buffer all = network.team().join(reports[job].take());
    outcomes.push_back(workload.job(JobId{job}).outcome(Unpacker(all)));
  }
  return outcomes;
}

std::vector<ConnectionTally> tallies_of(const workload::Workload& workload, const Network& network,
                                        Time now) {
  std::vector<ConnectionTally> tallies;
  for (std::uint32_t index = 0; index < workload.connections().size(); ++index) {
    const ConnectionId connection{index};
    if (workload.connection(connection).scale_up) continue;
    const TransferTally tally = network.flow_state(connection, now).transfers;
    if (tally.transfers > 0) tallies.push_back({connection, tally});
  }
  return network.team().gather_all(std::move(tallies));
}

}  // namespace

PortReadings::PortReadings(const topology::Topology& topology, const Network& network, Time now)
    : first_(topology.nodes()) {
  std::size_t count = 0;
  for (unsigned process = 0; process < network.team().size(); ++process) {
    for (std::uint32_t node = 0; node < topology.nodes(); ++node) {
      if (network.process_of(NodeId{node}) == process)
        first_[node] = std::exchange(count, count + topology.ports(NodeId{node}));
    }
  }
  readings_.reserve(count / network.team().size());
  for (std::uint32_t number = 0; number < topology.nodes(); ++number) {
    const NodeId node{number};
    if (!network.holds(node)) continue;
    for (PortIndex port = 0, ports = topology.ports(node); port < ports; ++port) {
      const fabric::Wire& wire = network.wire(node, port);
      readings_.push_back({wire.bytes_sent(), wire.free_at(), network.stats(node, port, now)});
    }
  }
  readings_ = network.team().gather_all(std::move(readings_));
}

Census take_census(const Setup& setup, const Network& network, const engine::Scheduler& scheduler, Time now) {
  return {sum_counters(network, scheduler),
          merge_scheduling(network),
          sum_goodput(network),
          outcomes_of(*setup.workload, network),
          network.unfinished(),
          collect_tolls(setup, network),
          tallies_of(*setup.workload, network, now),
          PortReadings(*setup.topology, network, now)};
}

}  // namespace weft::sim
