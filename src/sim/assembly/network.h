// The units of one run, built from its setup: first the groups of hosts, then the switches.
// In a team, each process builds only its own.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "sim/assembly/equipment.h"
#include "sim/assembly/racks.h"
#include "sim/engine/engine.h"
#include "sim/engine/rack.h"
#include "sim/host/goodput.h"
#include "sim/host/host_group.h"
#include "sim/scenario/setup.h"

namespace weft::sim {

class Network {
 public:
  using NicMaker = std::function<std::unique_ptr<fabric::Device>(GpuId, std::vector<fabric::PortSpec>)>;

  enum class Racks : std::uint8_t { kWhereQuicker, kNever };

  Network(const Setup& setup, unsigned threads, engine::Team& team = engine::Team::alone(),
          Racks racks = Racks::kWhereQuicker);
  // The same switches, with other devices in the place of the simulated hosts. GPU g's is unit g.
  Network(const Setup& setup, const NicMaker& make_nic);
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;

  // Makes room for the result. The network is of no use after this.
  void free_devices();

  engine::Team& team() const { return team_; }
  unsigned threads() const { return std::max(1U, static_cast<unsigned>(goodput_.size())); }
  // Null for those of other processes. A rack stands in the place of its first member, and its others are
  // null.
  std::vector<Unit*> units() const;
  std::span<const engine::Place> places() const { return places_; }
  unsigned process_of(NodeId node) const { return places_[index_of(unit_of(node))].process; }
  bool holds(NodeId node) const { return devices_[index_of(unit_of(node))] != nullptr; }
  // The least time from the start of a transmission to its arrival at another of those units.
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

  // The least delays of the links that have been made.
  struct alignas(64) Delays {
    Time between_units = Time::never();
    engine::Rack::Delays in_racks;

    void add(const Delays& other);
  };
  struct RackPlace {
    UnitId rack{};
    std::uint32_t member = 0;
  };

  Delays make_devices(std::vector<std::vector<GpuId>> groups);
  void make_racks(std::span<const RackMembers> racks, engine::Rack::Delays delays);
  // Calls work(block, unit) for each unit of this process, on all threads. Units of one block come in turn.
  void for_each_unit(const std::function<void(std::uint32_t, std::uint32_t)>& work) const;
  std::uint32_t blocks() const;
  UnitId unit_of(NodeId node) const;
  std::uint32_t ingress(NodeId node, PortIndex port) const;
  Links links_of(NodeId node, Delays& delays) const;
  std::unique_ptr<HostGroup> make_hosts(std::vector<GpuId> gpus, Delays& delays);
  HostGroup& hosts_at(UnitId unit) const { return static_cast<HostGroup&>(*devices_[index_of(unit)]); }
  void add_programs();

  const Setup& setup_;
  const topology::Topology& topology_;
  engine::Team& team_;
  Equipment equipment_;
  Bytes smallest_packet_{kSmallestWireSize};  // other devices than the simulated hosts may send any frame
  std::vector<Goodput> goodput_;
  std::vector<NicPlace> nic_places_;
  std::uint32_t first_switch_ = 0;
  std::vector<engine::Place> places_;
  std::vector<std::unique_ptr<fabric::Device>> devices_;
  std::vector<std::optional<RackPlace>> rack_places_;  // by unit; empty without racks
  std::vector<engine::Rack::Scratch> rack_scratch_;    // by thread
  std::vector<std::unique_ptr<engine::Rack>> racks_;   // by the unit of the first member
  std::vector<HostGroup*> hosts_;
  Time lookahead_ = Time::never();
};

}  // namespace weft::sim
