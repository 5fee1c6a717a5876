// All that is read off a network that has stopped, gathered from every process that holds a part of it.
#pragma once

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

  PortReading at(NodeId node, PortIndex port) const;

 private:
  struct First {
    std::size_t process = 0;
    std::size_t offset = 0;
  };

  // The readings stay as each process sent them, since a copy would be a large part of a process's memory.
  std::vector<Buffer> parts_;
  std::vector<First> first_;  // by node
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
};

// Sums the counters of the whole team, and checks that no packet has gone missing.
Counters count_packets(const Network& network, const engine::Scheduler& scheduler);

NetworkReadings take_readings(const Setup& setup, const Network& network, const Counters& counters,
                              PortReadings ports, Time now);

}  // namespace weft::sim
