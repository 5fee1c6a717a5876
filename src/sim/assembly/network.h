// The units of one run, built from its setup: first the groups of hosts, then the switches.
// In a team, each process builds only its own.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "sim/assembly/equipment.h"
#include "sim/engine/engine.h"
#include "sim/host/goodput.h"
#include "sim/host/host_group.h"
#include "sim/scenario/setup.h"

namespace weft::sim {

class Network {
 public:
  using NicMaker = std::function<std::unique_ptr<fabric::Device>(GpuId, std::vector<fabric::PortSpec>)>;

  Network(const Setup& setup, unsigned threads, engine::Team& team = engine::Team::alone());
  // The same switches, with other devices in the place of the simulated hosts. GPU g's is unit g.
  Network(const Setup& setup, const NicMaker& make_nic);
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;

  engine::Team& team() const { return team_; }
  // Null for those of other processes.
  std::vector<Unit*> units() const;
  std::span<const engine::Place> places() const { return places_; }
  unsigned process_of(NodeId node) const { return places_[index_of(unit_of(node))].process; }
  bool holds(NodeId node) const { return devices_[index_of(unit_of(node))] != nullptr; }
  // The least time from the start of a transmission to its arrival.
  Time lookahead() const { return lookahead_; }

  // These are of this process, and need it to hold the node.
  fabric::Device& device(NodeId node) const { return *devices_[index_of(unit_of(node))]; }
  fabric::Link& link(NodeId node, PortIndex port) const { return device(node).link(ingress(node, port)); }
  fabric::PortStats stats(NodeId node, PortIndex port, Time now) const {
    return device(node).stats(ingress(node, port), now);
  }
  // Empty where another process holds the sender.
  FlowState flow_state(ConnectionId connection, Time now) const;
  std::uint64_t packets_queued() const;
  fabric::SchedulingStats scheduling() const;

  const std::vector<HostGroup*>& hosts() const { return hosts_; }
  // One for each thread.
  std::span<const Goodput> goodput() const { return goodput_; }
  // Of the whole team, in order of connection.
  std::vector<Unfinished> unfinished() const;

 private:
  struct NicPlace {
    UnitId unit{};
    std::uint32_t index = 0;
  };

  UnitId unit_of(NodeId node) const;
  std::uint32_t ingress(NodeId node, PortIndex port) const;
  Links links_of(NodeId node, Time& lookahead) const;
  std::unique_ptr<HostGroup> make_hosts(std::vector<GpuId> gpus, Time& lookahead);
  HostGroup& hosts_at(UnitId unit) const { return static_cast<HostGroup&>(*devices_[index_of(unit)]); }
  void add_programs();

  const Setup& setup_;
  const topology::Topology& topology_;
  engine::Team& team_;
  Equipment equipment_;
  std::vector<Goodput> goodput_;
  std::vector<NicPlace> nic_places_;
  std::uint32_t first_switch_ = 0;
  std::vector<engine::Place> places_;
  std::vector<std::unique_ptr<fabric::Device>> devices_;
  std::vector<HostGroup*> hosts_;
  Time lookahead_ = Time::never();
};

}  // namespace weft::sim
