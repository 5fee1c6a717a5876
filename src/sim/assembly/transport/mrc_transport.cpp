// NICs that run MRC.
#include <fmt/core.h>

#include <algorithm>

#include "core/error.h"
#include "sim/assembly/transport/transport.h"
#include "sim/host/mrc/addressing.h"
#include "sim/host/mrc/mrc_nic.h"
#include "sim/scenario/congestion_settings.h"
#include "sim/scenario/transport_traits.h"

namespace weft::sim {
namespace {

using topology::Topology;

// The longest that a packet can wait in the fabric without being lost.
Time longest_queueing(const Scenario& scenario, const Topology& topology) {
  const TransportSettings& transport = scenario.transport;
  if (!has_only_port_queues(scenario)) {
    // Under flow control only the windows bound the queues. At worst every GPU sends a whole one to the same
    // NIC, and a pause makes a packet wait for as much again on its way there.
    const Bytes window = has_window(scenario)
                             ? *transport.nscc.max_window
                             : transport.mtu * (std::int64_t{*transport.mpr} * mrc::kPacketsPerMpr);
    const Time one_window =
        std::min(scenario.cluster.nic_rate.time_for(window), mrc::kLongestTimeout / topology.gpus());
    return one_window * topology.gpus() * 2;
  }
  // At the last hop trimmed packets may take half the link.
  const fabric::SwitchingSettings& switching = scenario.switching;
  const auto upper_hops = static_cast<std::int64_t>(topology.longest_path().size()) - 2;
  return topology.host_link_rate().time_for(*switching.data_queue * upper_hops +
                                            *switching.last_hop_queue * (*switching.trimming ? 2 : 1));
}

// The least that the specification can express above the round trip through full queues.
Time default_timeout(const Scenario& scenario, const Topology& topology) {
  const Time worst = *scenario.transport.nscc.base_rtt + longest_queueing(scenario, topology);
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

void check_mrc_settings(const Scenario& scenario) {
  const TransportSettings& transport = scenario.transport;
  if (!scenario.cluster.host_rates.empty())
    throw SettingError({"cluster.host_rates", "transport.kind"}, "NICs of mixed rates need RoCE");
  if (transport.infiniband) {
    throw SettingError({"transport.infiniband", "transport.kind"},
                       "MRC runs on Ethernet; InfiniBand's headers need transport.kind = \"roce\"");
  }
  if (transport.srh && scenario.switching.kind != fabric::SwitchingKind::kSrv6) {
    throw SettingError({"transport.srh", "switching.kind"}, "an SRH needs switching.kind = \"srv6\"");
  }
}

void derive_mrc_packets(Setup& setup) {
  Scenario& scenario = setup.scenario;
  const Topology& topology = *setup.topology;
  fill(scenario.transport.ip, scenario.transport.ultra_ethernet ? IpVersion::kIpv4 : IpVersion::kIpv6);
  check_mrc_settings(scenario);
  check_denials(scenario.transport, topology.planes());
  check_denied_paths(scenario, topology);

  const Addressing addressing(scenario, topology);
  const Bytes encapsulation(addressing.largest_encapsulation());
  const HeaderSizes sizes(scenario);
  // Switches that pause or schedule have smaller frames of their own.
  if (has_only_port_queues(scenario))
    setup.smallest_packet = Bytes(addressing.smallest_encapsulation() + sizes.smallest());
  setup.largest_packet = encapsulation + Bytes(sizes[PacketKind::kWrite]) + scenario.transport.mtu;
  setup.trimmed_packet = encapsulation + Bytes(sizes.trimmed());
  setup.round_trip = topology::round_trip_over(topology.longest_path(), setup.largest_packet,
                                               encapsulation + Bytes(sizes[PacketKind::kSack]));
  // A message's last packet has an immediate too, for which a lossless switch must have room.
  if (has_flow_control(scenario)) setup.largest_packet += Bytes(mrc::kImmediateBytes);
}

void derive_mrc_timers(Setup& setup) {
  derive_window_settings(setup);
  Scenario& scenario = setup.scenario;
  TransportSettings& transport = scenario.transport;
  // The responder's window must go on for as long as a loss takes to repair, which is a few round trips.
  const Bytes window = has_window(scenario) ? *transport.nscc.max_window : usual_window(scenario);
  const std::int64_t in_four_windows = window * 4 / (transport.mtu * mrc::kPacketsPerMpr);
  fill(transport.mpr, static_cast<std::uint32_t>(std::clamp<std::int64_t>(in_four_windows, 32, 255)));
  const bool needs_every_ack = mrc::selector_type(transport.path_selection).needs_every_ack ||
                               controller_defaults(scenario, scenario.cluster.nic_rate).needs_every_ack;
  fill(transport.sack_threshold, Bytes(needs_every_ack ? 0 : mrc::Config().sack_threshold));
  fill(transport.timeout, default_timeout(scenario, *setup.topology));
  fill(transport.min_active_evs, std::max(1U, *transport.evs / 32));
  round_evs(setup);
  if (*transport.min_active_evs > *transport.evs) {
    throw SettingError(
        {"transport.min_active_evs", "transport.evs"},
        fmt::format("min_active_evs ({}) is above evs ({})", *transport.min_active_evs, *transport.evs));
  }
}

ClassMask trimmable_classes(const Scenario& scenario) {
  return classes_where(
      scenario, [&](ClassId id) { return *scenario.switching.trimming && has_port_queues(scenario, id); });
}

class MrcTransport final : public Transport {
 public:
  explicit MrcTransport(const Setup& setup)
      : addressing_(setup.scenario, *setup.topology),
        shared_{MrcConfigs(setup),
                &addressing_,
                setup.workload.get(),
                setup.scenario.seed,
                Psn(setup.scenario.transport.first_psn),
                HeaderSizes(setup.scenario),
                fabric::shares_of(setup.scenario.classes),
                trimmable_classes(setup.scenario),
                setup.scenario.transport.adaptive_routing.value_or(false)} {}

  std::unique_ptr<HostGroup> make_hosts(std::vector<GpuId> gpus, NicAttachments attachments,
                                        std::span<Goodput> goodput) const override {
    return make_hosts_with<MrcNic>(shared_, std::move(gpus), std::move(attachments), goodput);
  }

  std::vector<PortAndHeader> headers(ConnectionId connection) const override {
    return MrcNic::headers(shared_, connection);
  }

 private:
  Addressing addressing_;
  MrcNic::Shared shared_;
};

std::unique_ptr<Transport> make_mrc(const Setup& setup) { return std::make_unique<MrcTransport>(setup); }

}  // namespace

const TransportType kMrcTransport{derive_mrc_packets, derive_mrc_timers, make_mrc};

}  // namespace weft::sim
