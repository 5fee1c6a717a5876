#include "sim/assembly/equipment.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/text/quantity_text.h"

namespace weft::sim {
namespace {

// Tomahawk 5 has 173 MB for 51.2 Tb/s.
constexpr Time kBufferInTime = Time::ns(27'000);

// A topology file can ask more of a switch than the capacity that the settings assume.
Rate largest_switch(const Setup& setup) {
  Rate largest = setup.scenario.fabric.switch_capacity;
  const topology::Topology& topology = *setup.topology;
  if (!setup.scenario.given_fabric) return largest;
  for (std::uint32_t node = topology.gpus(); node < topology.nodes(); ++node) {
    Rate sum;
    for (PortIndex port = 0; port < topology.ports(NodeId{node}); ++port)
      sum += topology.cable(NodeId{node}, port).rate;
    largest = std::max(largest, sum);
  }
  return largest;
}

}  // namespace

void derive_defaults(Setup& setup) {
  fill(setup.scenario.transport.evs, kUsualEvs);
  fill(setup.scenario.fabric.switch_buffer, largest_switch(setup).bytes_in(kBufferInTime));
  if (fabric::is_scheduled(setup.scenario.switching.kind)) return derive_scheduled_defaults(setup);
  if (setup.scenario.transport.kind == TransportKind::kMrc) return derive_mrc_defaults(setup);
  derive_roce_defaults(setup);
}

std::unique_ptr<Equipment> make_equipment(const Setup& setup) {
  if (fabric::is_scheduled(setup.scenario.switching.kind)) return make_scheduled_equipment(setup);
  if (setup.scenario.transport.kind == TransportKind::kMrc) return make_mrc_equipment(setup);
  return make_roce_equipment(setup);
}

std::uint32_t queue_bytes(Bytes setting, Rate link_rate, const topology::Topology& topology) {
  // Queues count their bytes in 32 bits.
  return static_cast<std::uint32_t>(
      std::min(setting.real() * ratio(link_rate, topology.host_link_rate()), Bytes::gib(2).real()));
}

Time unloaded_round_trip(const topology::Topology& topology, Bytes packet, Bytes acknowledgement) {
  return topology::round_trip_over(topology.longest_path(), packet, acknowledgement);
}

void derive_ecn(fabric::EcnSettings& ecn, Bytes kmin, Bytes kmax, double pmax) {
  fill(ecn.kmin, ecn.kmax ? *ecn.kmax / 4 : kmin);
  fill(ecn.kmax, *ecn.kmin < kmax ? kmax : *ecn.kmin * 4);
  fill(ecn.pmax, pmax);
  fill(ecn.on_arrival, false);
  if (*ecn.kmin > *ecn.kmax) {
    throw SettingError(
        {"switching.ecn.kmin", "switching.ecn.kmax"},
        fmt::format("ecn.kmin ({}) is above ecn.kmax ({})", to_text(*ecn.kmin), to_text(*ecn.kmax)));
  }
}

std::uint64_t hash_salt(const Setup& setup, NodeId node) {
  const NodeId owner = setup.scenario.switching.shared_hash ? NodeId{0} : node;
  return mix(stream_key(setup.scenario.seed, Stream::kSwitch, index_of(owner)));
}

fabric::EcnRule ecn_rule(const Setup& setup, const topology::Cable& cable) {
  const fabric::EcnSettings& ecn = setup.scenario.switching.ecn;
  const topology::Topology& topology = *setup.topology;
  if (!ecn.enabled || (topology.is_nic(cable.peer) && !*ecn.last_hop)) return {};
  return {queue_bytes(*ecn.kmin, cable.rate, topology), queue_bytes(*ecn.kmax, cable.rate, topology),
          *ecn.pmax, *ecn.on_arrival};
}

bool is_leaf_uplink(const topology::Topology& topology, NodeId node, const topology::Cable& cable) {
  return !topology.is_nic(cable.peer) && topology.level(node) == 1;
}

}  // namespace weft::sim
