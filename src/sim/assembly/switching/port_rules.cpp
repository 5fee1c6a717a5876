#include "sim/assembly/switching/port_rules.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/text/quantity_text.h"
#include "network/fabric/ports/shared_buffer.h"
#include "sim/scenario/congestion_settings.h"
#include "sim/scenario/transport_traits.h"

namespace weft::sim {
namespace {

congestion::EcnThresholds usual_thresholds(const Setup& setup, const congestion::Config& controller) {
  const Scenario& scenario = setup.scenario;
  const bool short_queues = has_port_queues(scenario);
  if (!short_queues && controller.ecn.kmax > Bytes()) return controller.ecn;
  // Where nothing asks for thresholds, DCQCN's serve.
  if (!short_queues && !controller.gives_window)
    return congestion::default_config(congestion::kDcqcn, controller.line_rate).ecn;
  // As the UEC advises. Marks must come before a queue is full.
  const Bytes unit = queue_unit(setup);
  const Bytes range = short_queues ? std::min(unit, *scenario.switching.data_queue) : unit;
  // A VOQ holds what waits for its grant, which is no congestion.
  const Bytes standing = fabric::is_scheduled(scenario.switching.kind) ? unit : Bytes();
  return {.kmin = standing + range.scaled(0.2), .kmax = standing + range.scaled(0.8), .pmax = 1};
}

}  // namespace

Bytes queue_unit(const Setup& setup) {
  return std::max(setup.topology->host_link_rate().bytes_in(base_round_trip(setup)),
                  setup.largest_packet * 16);
}

void derive_ecn(Setup& setup) {
  const congestion::Config controller = controller_defaults(setup.scenario, setup.topology->host_link_rate());
  const congestion::EcnThresholds usual = usual_thresholds(setup, controller);
  fabric::EcnSettings& ecn = setup.scenario.switching.ecn;
  // A short queue at the last hop shows its congestion by trims or losses. A mark then means "try another
  // path".
  fill(ecn.last_hop, !has_port_queues(setup.scenario) || controller.needs_cnps);
  // A threshold that the user has moved takes the other one along.
  fill(ecn.kmin, ecn.kmax ? *ecn.kmax / 4 : usual.kmin);
  fill(ecn.kmax, *ecn.kmin < usual.kmax ? usual.kmax : *ecn.kmin * 4);
  fill(ecn.pmax, usual.pmax);
  fill(ecn.on_arrival, usual.on_arrival);
  if (*ecn.kmin > *ecn.kmax) {
    throw SettingError(
        {"switching.ecn.kmin", "switching.ecn.kmax"},
        fmt::format("ecn.kmin ({}) is above ecn.kmax ({})", to_text(*ecn.kmin), to_text(*ecn.kmax)));
  }
}

fabric::EcnRule ecn_rule(const Setup& setup, const topology::Cable& cable) {
  const fabric::EcnSettings& ecn = setup.scenario.switching.ecn;
  const topology::Topology& topology = *setup.topology;
  if (!ecn.enabled || (topology.is_nic(cable.peer) && !*ecn.last_hop)) return {};
  return {queue_bytes(*ecn.kmin, cable.rate, topology), queue_bytes(*ecn.kmax, cable.rate, topology),
          *ecn.pmax, *ecn.on_arrival};
}

std::uint32_t queue_bytes(Bytes setting, Rate link_rate, const topology::Topology& topology) {
  // Queues count their bytes in 32 bits.
  return static_cast<std::uint32_t>(
      std::min(setting.real() * ratio(link_rate, topology.host_link_rate()), Bytes::gib(2).real()));
}

Bytes pfc_headroom(const Setup& setup, NodeId node, const topology::Cable& cable, Bytes largest_packet) {
  const topology::Topology& topology = *setup.topology;
  if (const auto given = setup.scenario.switching.pfc.headroom)
    return Bytes(queue_bytes(*given, cable.rate, topology));
  const Time round_trip = cable.delay * 2 + topology.switch_delay(node) + topology.switch_delay(cable.peer);
  return fabric::pfc_headroom(cable.rate, round_trip, largest_packet);
}

std::uint64_t hash_salt(const Setup& setup, NodeId node) {
  const NodeId owner = setup.scenario.switching.shared_hash ? NodeId{0} : node;
  return mix(stream_key(setup.scenario.seed, Stream::kSwitch, index_of(owner)));
}

}  // namespace weft::sim
