// MRC NICs on switches that trim or drop.
#include <fmt/core.h>

#include <algorithm>

#include "core/error.h"
#include "core/text/quantity_text.h"
#include "network/fabric/packet/lossy_switch.h"
#include "sim/assembly/equipment.h"
#include "sim/host/mrc/addressing.h"
#include "sim/host/mrc/mrc_nic.h"

namespace weft::sim {
namespace {

using topology::Topology;

void derive_queues(Scenario& scenario, Bytes bdp, Bytes packet) {
  fabric::SwitchingSettings& switching = scenario.switching;
  // On very short links a BDP is less than the few packets that meet at a port by chance. On very long ones
  // it is more than a shared buffer lets one queue have.
  const Bytes most = std::min(scenario.fabric.switch_buffer->scaled(switching.alpha), Bytes::mib(256));
  const Bytes unit = std::max(bdp, packet * 16);
  const auto limited = [&](Bytes size) { return std::max(packet, std::min(size, most)); };
  fill(switching.data_queue, limited(*switching.trimming ? unit : unit * 5));
  fill(switching.last_hop_queue, switching.data_queue->scaled(*switching.trimming ? 1.5 : 1.0));
  fill(switching.priority_queue, limited(unit * 4));
  const Bytes range = std::min(unit, *switching.data_queue);
  fill(switching.ecn.last_hop, false);
  derive_ecn(switching.ecn, range.scaled(0.2), range.scaled(0.8), 1.0);
}

// The least that the specification can express above the round trip through full queues. At the last hop
// trimmed packets may take half the link.
Time default_timeout(const Scenario& scenario, const Topology& topology) {
  const fabric::SwitchingSettings& switching = scenario.switching;
  const auto upper_hops = static_cast<std::int64_t>(topology.longest_path().size()) - 2;
  const Bytes queued =
      *switching.data_queue * upper_hops + *switching.last_hop_queue * (*switching.trimming ? 2 : 1);
  const Time worst = *scenario.transport.nscc.base_rtt + topology.host_link_rate().time_for(queued);
  Time timeout = mrc::kTimeoutUnit;
  while (timeout < worst && timeout < mrc::kLongestTimeout) timeout = timeout * 2;
  return timeout;
}

void check_denials(const TransportSettings& transport, std::uint32_t planes) {
  PlaneMask denied = 0;
  for (const std::uint32_t plane : transport.denied_planes) {
    if (plane >= planes) {
      throw SettingError(
          {"transport.denied_planes"},
          fmt::format("there is no plane {}: the fabric has planes 0 to {}", plane, planes - 1));
    }
    denied |= plane_bit(plane);
  }
  if (denied == first_planes(planes))
    throw SettingError({"transport.denied_planes"}, "every plane is denied");
  for (const std::uint32_t ev : transport.denied_evs) {
    if (ev % kMaxPlanes < planes) continue;
    throw SettingError({"transport.denied_evs"},
                       fmt::format("EV {} is path {} of plane {}, but the fabric has planes 0 to {}", ev,
                                   ev / kMaxPlanes, ev % kMaxPlanes, planes - 1));
  }
}

// An EV that names no path would deny nothing, and the user would believe that it did.
void check_denied_paths(const Scenario& scenario, const Topology& topology) {
  if (scenario.transport.denied_evs.empty()) return;
  const Addressing addressing(scenario, topology);
  if (!addressing.mirrored()) return;
  std::uint64_t paths = 1;
  for (std::uint32_t gpu = 1; gpu < topology.gpus(); ++gpu)
    paths = std::max(paths, addressing.route(GpuId{0}, GpuId{gpu}).paths.paths());
  for (const std::uint32_t ev : scenario.transport.denied_evs) {
    if (ev / kMaxPlanes < paths) continue;
    throw SettingError({"transport.denied_evs"},
                       fmt::format("EV {} is path {} of plane {}, but a plane has paths 0 to {}", ev,
                                   ev / kMaxPlanes, ev % kMaxPlanes, paths - 1));
  }
}

// Every plane has equally many, and the settings of a result must show what was used.
void round_evs(Setup& setup) {
  std::uint32_t& evs = *setup.scenario.transport.evs;
  const std::uint32_t planes = setup.topology->planes();
  if (evs < planes) {
    setup.notes.push_back(fmt::format(
        "A QP has an EV in every plane, so transport.evs is {} and not {}. Set fabric.planes to have fewer.",
        planes, evs));
  }
  evs = std::max(1U, evs / planes) * planes;
}

void check_mix(const Scenario& scenario) {
  const TransportSettings& transport = scenario.transport;
  const fabric::SwitchingSettings& switching = scenario.switching;
  if (mrc::find_controller(*transport.congestion_control) == nullptr &&
      transport.congestion_control != kNoCongestionControl) {
    throw SettingError(
        {"transport.congestion_control", "transport.kind"},
        fmt::format("{} needs RoCE's CNPs; with MRC set transport.congestion_control to nscc or none",
                    *transport.congestion_control));
  }
  using enum fabric::SwitchingKind;
  if (switching.kind != kSrv6 && switching.kind != kStructured && switching.kind != kEcmp) {
    throw SettingError(
        {"switching.kind", "transport.kind"},
        "MRC keeps each path's health, so its EVs must fix the path; set switching.kind to srv6, "
        "structured or ecmp");
  }
  if (switching.flow_control != fabric::FlowControl::kNone) {
    throw SettingError({"switching.flow_control", "transport.kind"},
                       "MRC takes a packet that is held up for lost, so it runs without flow control; set "
                       "switching.flow_control = \"none\"");
  }
  if (transport.infiniband) {
    throw SettingError({"transport.infiniband", "transport.kind"},
                       "MRC runs on Ethernet; InfiniBand's headers need transport.kind = \"roce\"");
  }
  if (transport.srh && switching.kind != kSrv6) {
    throw SettingError({"transport.srh", "switching.kind"}, "an SRH needs switching.kind = \"srv6\"");
  }
}

class MrcEquipment final : public Equipment {
 public:
  explicit MrcEquipment(const Setup& setup)
      : setup_(setup),
        topology_(*setup.topology),
        addressing_(setup.scenario, topology_),
        shared_{MrcConfigs(setup),
                &addressing_,
                setup.workload.get(),
                setup.scenario.seed,
                Psn(setup.scenario.transport.first_psn),
                *setup.scenario.switching.trimming ? TrafficClass::kTrimmable : TrafficClass::kData} {}

  std::unique_ptr<HostGroup> make_hosts(std::vector<GpuId> gpus, std::vector<Links> links,
                                        std::span<Goodput> goodput) const override {
    std::vector<MrcNic> nics;
    nics.reserve(gpus.size());
    for (std::size_t index = 0; index < gpus.size(); ++index)
      nics.emplace_back(shared_, gpus[index], std::move(links[index]));
    return std::make_unique<HostsWith<MrcNic>>(*setup_.workload, std::move(gpus), goodput, std::move(nics));
  }

  std::unique_ptr<fabric::Device> make_switch(NodeId node, Links links) const override {
    const std::uint32_t trimmed = addressing_.largest_encapsulation() + mrc::kTrimmedBytes;
    fabric::LossySwitchSpec spec{
        .trimmed_wire_bytes = static_cast<std::uint16_t>(trimmed),
        .random_key = stream_key(setup_.scenario.seed, Stream::kSwitch, index_of(node))};
    spec.ports.reserve(links.size());
    for (PortIndex port = 0; port < links.size(); ++port) {
      spec.ports.push_back({std::move(links[port]), queue_policy(node, topology_.cable(node, port))});
    }
    spec.router = *fixed_router(node);
    return fabric::make_lossy_switch(std::move(spec));
  }

  std::vector<PortAndHeader> headers(ConnectionId connection) const override {
    return MrcNic::headers(shared_, connection);
  }

  std::optional<fabric::AnyRouter> fixed_router(NodeId node) const override {
    if (const auto& srv6 = addressing_.srv6()) return fabric::Srv6Router{srv6->table(node)};
    if (const auto& structured = addressing_.structured()) {
      const std::uint32_t tier = topology_.level(node) - 1;
      return fabric::StructuredRouter{topology_.routes(node), structured->field(tier),
                                      structured->field(tier == 0 ? 0 : tier - 1)};
    }
    return fabric::EcmpRouter{topology_.routes(node), hash_salt(setup_, node)};
  }

 private:
  fabric::QueuePolicy queue_policy(NodeId node, const topology::Cable& cable) const {
    const fabric::SwitchingSettings& switching = setup_.scenario.switching;
    const bool faces_nic = topology_.is_nic(cable.peer);
    return {queue_bytes(faces_nic ? *switching.last_hop_queue : *switching.data_queue, cable.rate, topology_),
            queue_bytes(*switching.priority_queue, cable.rate, topology_), ecn_rule(setup_, cable), faces_nic,
            is_leaf_uplink(topology_, node, cable)};
  }

  const Setup& setup_;
  const Topology& topology_;
  Addressing addressing_;
  MrcNic::Shared shared_;
};

}  // namespace

void derive_mrc_defaults(Setup& setup) {
  Scenario& scenario = setup.scenario;
  const Topology& topology = *setup.topology;
  TransportSettings& transport = scenario.transport;
  fill(transport.ip, IpVersion::kIpv6);
  fill(transport.congestion_control, std::string(kNscc));
  fill(scenario.switching.trimming, true);
  check_mix(scenario);
  check_denials(transport, topology.planes());
  check_denied_paths(scenario, topology);

  const Bytes encapsulation(Addressing(scenario, topology).largest_encapsulation());
  const Bytes packet = encapsulation + Bytes(mrc::kWriteHeaderBytes) + transport.mtu;
  NsccSettings& nscc = transport.nscc;
  setup.round_trip = unloaded_round_trip(topology, packet, encapsulation + Bytes(mrc::kSackBytes));
  fill(nscc.base_rtt, setup.round_trip);
  derive_queues(scenario, topology.host_link_rate().bytes_in(*nscc.base_rtt), packet);

  const auto derived = mrc::NsccConfig::derive(scenario.cluster.nic_rate, *nscc.base_rtt, transport.mtu,
                                               *scenario.switching.trimming);
  fill(nscc.target_delay, derived.target_delay);
  const Bytes usual_window(static_cast<std::int64_t>(derived.max_window));
  fill(nscc.max_window, usual_window);
  fill(transport.timeout, default_timeout(scenario, topology));
  // The responder's window must go on for as long as a loss takes to repair, which is a few round trips.
  const Bytes window = transport.congestion_control == kNoCongestionControl ? usual_window : *nscc.max_window;
  const std::int64_t in_four_windows = window * 4 / (transport.mtu * mrc::kPacketsPerMpr);
  fill(transport.mpr, static_cast<std::uint32_t>(std::clamp<std::int64_t>(in_four_windows, 32, 255)));
  fill(transport.min_active_evs, std::max(1U, *transport.evs / 32));
  round_evs(setup);
  if (*transport.min_active_evs > *transport.evs) {
    throw SettingError(
        {"transport.min_active_evs", "transport.evs"},
        fmt::format("min_active_evs ({}) is above evs ({})", *transport.min_active_evs, *transport.evs));
  }
}

std::unique_ptr<Equipment> make_mrc_equipment(const Setup& setup) {
  return std::make_unique<MrcEquipment>(setup);
}

}  // namespace weft::sim
