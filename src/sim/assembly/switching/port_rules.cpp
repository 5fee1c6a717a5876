#include "sim/assembly/switching/port_rules.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/text/quantity_text.h"
#include "network/fabric/ports/shared_buffer.h"
#include "sim/scenario/congestion_settings.h"
#include "sim/scenario/transport_traits.h"

namespace weft::sim {
namespace {

congestion::EcnThresholds usual_thresholds(const Setup& setup, const congestion::Config& controller,
                                           bool short_queues) {
  const Scenario& scenario = setup.scenario;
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

void derive_marks(const Setup& setup, ClassId id, fabric::EcnSettings& ecn, const std::string& section) {
  const bool short_queues = has_port_queues(setup.scenario, id);
  const congestion::Config controller = controller_defaults(setup.scenario, setup.topology->host_link_rate());
  const congestion::EcnThresholds usual = usual_thresholds(setup, controller, short_queues);
  // A short queue at the last hop shows its congestion by trims or losses. A mark then means "try another
  // path", unless the controller lives on marks.
  fill(ecn.last_hop, !short_queues || controller.needs_cnps || controller.ecn.kmax > Bytes());
  // A threshold that the user has moved takes the other one along.
  const bool is_step = usual.kmin == usual.kmax;
  fill(ecn.kmin, ecn.kmax ? *ecn.kmax / (is_step ? 1 : 4) : usual.kmin);
  fill(ecn.kmax, is_step ? *ecn.kmin : *ecn.kmin < usual.kmax ? usual.kmax : *ecn.kmin * 4);
  fill(ecn.pmax, usual.pmax);
  fill(ecn.on_arrival, usual.on_arrival);
  if (*ecn.kmin > *ecn.kmax) {
    throw SettingError(
        {section + ".ecn.kmin", section + ".ecn.kmax"},
        fmt::format("ecn.kmin ({}) is above ecn.kmax ({})", to_text(*ecn.kmin), to_text(*ecn.kmax)));
  }
}

// A class's own, and for the rest those of all classes. The two thresholds go together.
fabric::EcnSettings inherited(fabric::EcnSettings own, const fabric::EcnSettings& common) {
  if (!own.kmin && !own.kmax) std::tie(own.kmin, own.kmax) = std::tie(common.kmin, common.kmax);
  if (!own.pmax) own.pmax = common.pmax;
  if (!own.last_hop) own.last_hop = common.last_hop;
  if (!own.on_arrival) own.on_arrival = common.on_arrival;
  return own;
}

}  // namespace

Bytes queue_unit(const Setup& setup) {
  return std::max(setup.topology->host_link_rate().bytes_in(base_round_trip(setup)),
                  setup.largest_packet * 16);
}

void derive_ecn(Setup& setup) {
  Scenario& scenario = setup.scenario;
  for (std::size_t index = 0; index < scenario.classes.size(); ++index) {
    const auto id = static_cast<ClassId>(index);
    fabric::TrafficClass& own = scenario.classes[index];
    const bool is_like_default = has_port_queues(scenario, id) == has_port_queues(scenario, kDefaultClass);
    if (is_like_default && !own.ecn.kmin && !own.ecn.kmax) continue;
    own.ecn = inherited(own.ecn, scenario.switching.ecn);
    derive_marks(setup, id, own.ecn, "classes." + own.name);
  }
  derive_marks(setup, kDefaultClass, scenario.switching.ecn, "switching");
}

fabric::EcnRule ecn_rule(const Setup& setup, const topology::Cable& cable, ClassId id) {
  const fabric::EcnSettings& common = setup.scenario.switching.ecn;
  const fabric::EcnSettings ecn = inherited(setup.scenario.classes[index_of(id)].ecn, common);
  const topology::Topology& topology = *setup.topology;
  if (!common.enabled || !ecn.enabled || (topology.is_nic(cable.peer) && !*ecn.last_hop)) return {};
  return {queue_bytes(*ecn.kmin, cable.rate, topology), queue_bytes(*ecn.kmax, cable.rate, topology),
          *ecn.pmax, *ecn.on_arrival};
}

std::uint32_t queue_bytes(Bytes setting, Rate link_rate, const topology::Topology& topology) {
  // Queues count their bytes in 32 bits.
  return static_cast<std::uint32_t>(
      std::min(setting.real() * ratio(link_rate, topology.host_link_rate()), Bytes::gib(2).real()));
}

std::string advice_on_headroom(const Scenario& scenario) {
  return std::string(scenario.classes.size() > 1 ? ", or have fewer lossless classes" : "") +
         (scenario.switching.link_retry ? ", or do without switching.link_retry, which needs more headroom"
                                        : "");
}

Bytes pfc_headroom(const Setup& setup, NodeId node, const topology::Cable& cable, ClassId id,
                   Bytes largest_packet) {
  const topology::Topology& topology = *setup.topology;
  const fabric::SwitchingSettings& switching = setup.scenario.switching;
  const std::optional<Bytes>& own = setup.scenario.classes[index_of(id)].headroom;
  if (const auto given = own ? own : switching.pfc.headroom)
    return Bytes(queue_bytes(*given, cable.rate, topology));
  // With retries, the pause can wait for a replay, and the neighbour still sends what it has kept.
  const Time in_cable = cable.delay * (switching.link_retry ? 6 : 2);
  const Time round_trip = in_cable + topology.switch_delay(node) + topology.switch_delay(cable.peer);
  return fabric::pfc_headroom(cable.rate, round_trip, largest_packet);
}

std::uint64_t hash_salt(const Setup& setup, NodeId node) {
  const NodeId owner = setup.scenario.switching.shared_hash ? NodeId{0} : node;
  return mix(stream_key(setup.scenario.seed, Stream::kSwitch, index_of(owner)));
}

}  // namespace weft::sim
