#include "sim/analysis/readings.h"

#include "sim/analysis/fault_impact.h"

namespace weft::sim {
namespace {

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

Counters count_packets(const Network& network, const engine::Scheduler& scheduler) {
  Counters mine = scheduler.counters();
  mine.packets_in_flight = scheduler.packets_on_links() + network.packets_queued();
  Counters sum;
  for (const Counters& part : network.team().gather(mine)) sum += part;
  sum.drops = sum_of_drops(sum);
  ensure(sum.packets_sent == sum.packets_delivered + sum.drops + sum.packets_in_flight,
         "every packet is delivered, dropped for a counted cause, or in flight");
  return sum;
}

PortReadings::PortReadings(const topology::Topology& topology, const Network& network,
                           const TimeLostBySlowing& slowed, Time now)
    : first_(topology.nodes()) {
  engine::Team& team = network.team();
  std::vector<std::size_t> sizes(team.size());
  for (std::uint32_t node = 0; node < topology.nodes(); ++node) {
    const unsigned process = network.process_of(NodeId{node});
    first_[node] = {process, sizes[process]};
    sizes[process] += topology.ports(NodeId{node}) * sizeof(PortReading);
  }
  Buffer mine(sizes[team.member()]);
  for (std::uint32_t number = 0; number < topology.nodes(); ++number) {
    const NodeId node{number};
    if (!network.holds(node)) continue;
    for (PortIndex port = 0, ports = topology.ports(node); port < ports; ++port) {
      const fabric::Link& link = network.link(node, port);
      Time busy = topology.cable(node, port).rate.time_for(link.bytes_sent());
      ensure(busy <= link.free_at(), "no link beats its rate");
      if (const auto lost = slowed.find({node, port}); lost != slowed.end()) busy += lost->second;
      const PortReading reading{link.bytes_sent(), busy, network.stats(node, port, now)};
      std::memcpy(&mine[first_[number].offset + port * sizeof reading], &reading, sizeof reading);
    }
  }
  std::vector<std::span<const std::byte>> outgoing(team.size(), mine);
  outgoing[team.member()] = {};
  parts_ = team.exchange(outgoing);
  parts_[team.member()] = std::move(mine);
}

PortReading PortReadings::at(NodeId node, PortIndex port) const {
  const auto [process, offset] = first_[index_of(node)];
  return Unpacker(std::span(parts_[process]).subspan(offset + port * sizeof(PortReading)))
      .next<PortReading>();
}

NetworkReadings take_readings(const Setup& setup, const Network& network, const Counters& counters,
                              PortReadings ports, Time now) {
  return {counters,
          merge_scheduling(network),
          sum_goodput(network),
          outcomes_of(*setup.workload, network),
          network.unfinished(),
          collect_fault_losses(setup, network),
          tallies_of(*setup.workload, network, now),
          std::move(ports)};
}

}  // namespace weft::sim
