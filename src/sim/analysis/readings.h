// All that is read off a network that has stopped, gathered from every process that holds a part of it.
#pragma once

#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "sim/assembly/network.h"
#include "sim/engine/scheduler.h"

namespace weft::sim {

struct PortReading {
  Bytes sent;  // on the wire
  Time busy;   // sending it
  fabric::PortStats stats;
};

// How much longer than at its own rate each slowed port of this process took to send.
using TimeLostBySlowing = std::map<std::pair<NodeId, PortIndex>, Time>;

class PortReadings {
 public:
  PortReadings(const topology::Topology& topology, const Network& network, const TimeLostBySlowing& slowed,
               Time now);
  // For a run without packets. A `busy` of zero stands for the time at the link's own rate.
  PortReadings(const topology::Topology& topology, const std::function<PortReading(NodeId, PortIndex)>& read);

  PortReading at(NodeId node, PortIndex port) const {
    return at(node, port, topology_->cable(node, port).rate);
  }
  // Quicker, for a caller that knows the port's rate.
  PortReading at(NodeId node, PortIndex port, Rate rate) const;
  Bytes sent(NodeId node, PortIndex port) const { return common(node, port).sent; }

 private:
  // A large fabric has tens of millions of ports, and for most of them this says all.
  struct Common {
    Bytes sent;
    std::uint32_t peak_queue = 0;
    std::uint32_t rest = 0;  // one more than its position in Block::rests, or 0 for none
  };
  struct Rest {
    Time lost;
    fabric::PortStats stats;
  };
  // The ports that one process holds of a run of nodes.
  struct Block {
    std::vector<Common> ports;
    std::vector<Rest> rests;

    static void members(auto& self, auto& archive) { archive(self.ports, self.rests); }
  };
  struct First {
    std::uint32_t block = 0;
    std::uint32_t port = 0;
  };

  static void read_node(NodeId node, const topology::Topology& topology, const Network& network,
                        const TimeLostBySlowing& slowed, Time now, Block& into);
  const Common& common(NodeId node, PortIndex port) const {
    const First first = first_[index_of(node)];
    return blocks_[first.block].ports[first.port + port];
  }

  const topology::Topology* topology_;
  std::vector<Block> blocks_;  // process after process
  std::vector<First> first_;   // by node
};

struct ConnectionTally {
  ConnectionId connection{};
  TransferTally tally;
};

struct NetworkReadings {
  Counters counters;  // with packets_in_flight
  fabric::SchedulingStats scheduling;
  Goodput goodput;
  std::vector<workload::JobOutcome> outcomes;     // by job
  std::vector<Unfinished> unfinished;             // in order of connection
  std::vector<fabric::FaultLosses> fault_losses;  // by fault
  std::vector<ConnectionTally> tallies;           // of the connections between NICs that finished a transfer
  PortReadings ports;
  unsigned threads = 1;  // that may work on them
};

// Sums the counters of the whole team, and checks that no packet has gone missing.
Counters count_packets(const Network& network, const engine::Scheduler& scheduler);

NetworkReadings take_readings(const Setup& setup, const Network& network, const Counters& counters,
                              PortReadings ports, Time now);

}  // namespace weft::sim
