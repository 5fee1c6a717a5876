#include "sim/analysis/readings.h"

#include "sim/analysis/fault_impact.h"
#include "sim/engine/threads.h"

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
  const auto count = static_cast<std::uint32_t>(workload.connections().size());
  std::vector<std::vector<ConnectionTally>> by_block(divide_up(count, engine::kBlockSize));
  engine::run_in_blocks(network.threads(), count,
                        [&](std::uint32_t block, std::uint32_t first, std::uint32_t end) {
                          for (std::uint32_t index = first; index < end; ++index) {
                            const ConnectionId connection{index};
                            if (workload.connection(connection).scale_up) continue;
                            const TransferTally tally = network.flow_state(connection, now).transfers;
                            if (tally.transfers > 0) by_block[block].push_back({connection, tally});
                          }
                        });
  std::size_t total = 0;
  for (const std::vector<ConnectionTally>& each : by_block) total += each.size();
  std::vector<ConnectionTally> tallies;
  tallies.reserve(total);
  for (const std::vector<ConnectionTally>& each : by_block)
    tallies.insert(tallies.end(), each.begin(), each.end());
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
    : topology_(&topology), first_(topology.nodes()) {
  const std::uint32_t count = divide_up(topology.nodes(), engine::kBlockSize);
  std::vector<Block> mine(count);
  const auto read_block = [&](std::uint32_t block, std::uint32_t first, std::uint32_t end) {
    std::vector<std::uint32_t> ports(network.team().size());
    for (std::uint32_t node = first; node < end; ++node) {
      const unsigned process = network.process_of(NodeId{node});
      first_[node] = {process * count + block, ports[process]};
      ports[process] += topology.ports(NodeId{node});
    }
    mine[block].ports.reserve(ports[network.team().member()]);
    for (std::uint32_t node = first; node < end; ++node) {
      if (network.holds(NodeId{node})) read_node(NodeId{node}, topology, network, slowed, now, mine[block]);
    }
  };
  engine::run_in_blocks(network.threads(), topology.nodes(), read_block);
  blocks_ = network.team().gather_all(std::move(mine));
}

PortReadings::PortReadings(const topology::Topology& topology,
                           const std::function<PortReading(NodeId, PortIndex)>& read)
    : topology_(&topology), blocks_(1), first_(topology.nodes()) {
  Block& block = blocks_.front();
  for (std::uint32_t node = 0; node < topology.nodes(); ++node) {
    first_[node].port = static_cast<std::uint32_t>(block.ports.size());
    for (PortIndex port = 0, ports = topology.ports(NodeId{node}); port < ports; ++port) {
      const PortReading reading = read(NodeId{node}, port);
      block.ports.push_back({reading.sent});
      if (reading.busy == Time()) continue;
      block.rests.push_back({reading.busy - topology.cable(NodeId{node}, port).rate.time_for(reading.sent)});
      block.ports.back().rest = static_cast<std::uint32_t>(block.rests.size());
    }
  }
}

void PortReadings::read_node(NodeId node, const topology::Topology& topology, const Network& network,
                             const TimeLostBySlowing& slowed, Time now, Block& into) {
  const std::vector<topology::Cable> cables = topology.cables(node);
  for (PortIndex port = 0; port < cables.size(); ++port) {
    const fabric::Link& link = network.link(node, port);
    ensure(cables[port].rate.time_for(link.bytes_sent()) <= link.free_at(), "no link beats its rate");
    const auto lost = slowed.find({node, port});
    const fabric::PortStats stats = network.stats(node, port, now);
    Common& common = into.ports.emplace_back(
        Common{link.bytes_sent(), static_cast<std::uint32_t>(stats.peak_queue.count())});
    if (lost == slowed.end() && stats == fabric::PortStats{.peak_queue = Bytes(common.peak_queue)}) continue;
    into.rests.push_back({lost == slowed.end() ? Time() : lost->second, stats});
    common.rest = static_cast<std::uint32_t>(into.rests.size());
  }
}

PortReading PortReadings::at(NodeId node, PortIndex port, Rate rate) const {
  const Common& link = common(node, port);
  const Time busy = rate.time_for(link.sent);
  if (link.rest == 0) return {link.sent, busy, {.peak_queue = Bytes(link.peak_queue)}};
  const Rest& rest = blocks_[first_[index_of(node)].block].rests[link.rest - 1];
  return {link.sent, busy + rest.lost, rest.stats};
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
          std::move(ports),
          network.threads()};
}

}  // namespace weft::sim
