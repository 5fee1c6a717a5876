// The NICs and switches of one family of designs: how their settings are derived, and how they are made.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "network/fabric/ports/ecn.h"
#include "network/fabric/ports/link_gate.h"
#include "network/fabric/routers.h"
#include "sim/host/host_group.h"
#include "sim/scenario/setup.h"

namespace weft::sim {

class Equipment {
 public:
  // The links that leave a node, by port.
  using Links = std::vector<fabric::LinkSpec>;

  Equipment() = default;
  Equipment(const Equipment&) = delete;
  Equipment& operator=(const Equipment&) = delete;
  virtual ~Equipment() = default;

  // What it makes refers to it. `links` has an entry for each GPU.
  virtual std::unique_ptr<HostGroup> make_hosts(std::vector<GpuId> gpus, std::vector<Links> links,
                                                std::span<Goodput> goodput) const = 0;
  virtual std::unique_ptr<fabric::Device> make_switch(NodeId node, Links links) const = 0;
  // One for each QP or EV that the connection starts with.
  virtual std::vector<PortAndHeader> headers(ConnectionId connection) const = 0;
  // How the switch forwards data while the fabric is healthy. Empty if it sprays.
  virtual std::optional<fabric::AnyRouter> fixed_router(NodeId node) const = 0;
  // What holds back a NIC's port that sends over `cable`.
  virtual fabric::LinkGate nic_gate(const topology::Cable& /*cable*/) const { return {}; }
};

// Fills in the empty settings of the transport and the switches, and Setup::round_trip. It needs only the
// setup's topology. Throws a SettingError for a mix that cannot work.
void derive_defaults(Setup& setup);
// It refers to the setup.
std::unique_ptr<Equipment> make_equipment(const Setup& setup);

// ---- The families, between which the two functions above choose

void derive_mrc_defaults(Setup& setup);
std::unique_ptr<Equipment> make_mrc_equipment(const Setup& setup);

void derive_roce_defaults(Setup& setup);
std::unique_ptr<Equipment> make_roce_equipment(const Setup& setup);

void derive_scheduled_defaults(Setup& setup);
std::unique_ptr<Equipment> make_scheduled_equipment(const Setup& setup);

// ---- What they share

template <class T>
void fill(std::optional<T>& setting, T value) {
  if (!setting) setting = std::move(value);
}

// Sizes in the settings are for a link at the topology's host_link_rate(). Other links hold as much in time.
std::uint32_t queue_bytes(Bytes setting, Rate link_rate, const topology::Topology& topology);

// A full packet there and its acknowledgement back, each stored and forwarded at every hop.
Time unloaded_round_trip(const topology::Topology& topology, Bytes packet, Bytes acknowledgement);

// A threshold that the user has moved takes the other one along.
void derive_ecn(fabric::EcnSettings& ecn, Bytes kmin, Bytes kmax, double pmax);
std::uint64_t hash_salt(const Setup& setup, NodeId node);
// For a switch's port.
fabric::EcnRule ecn_rule(const Setup& setup, const topology::Cable& cable);
bool is_leaf_uplink(const topology::Topology& topology, NodeId node, const topology::Cable& cable);

}  // namespace weft::sim
