#include "sim/defaults.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/error.h"
#include "core/quantity_text.h"
#include "mrc/messages.h"
#include "sim/addressing.h"

namespace weft::sim {
namespace {

using topology::Topology;

// Queues count their bytes in 32 bits.
constexpr Bytes kLargestQueue = Bytes::gib(2);

template <class T>
void fill(std::optional<T>& setting, T value) {
  if (!setting) setting = value;
}

Rate host_link_rate(const Topology& topology) { return topology.cable(NodeId{0}, 0).rate; }

// A full packet there and its SACK back, each stored and forwarded at every hop.
Time unloaded_round_trip(const Topology& topology, Bytes packet, Bytes sack) {
  Time total;
  for (const topology::Hop& hop : topology.longest_path())
    total += hop.delay * 2 + hop.rate.time_for(packet + sack);
  return total;
}

void derive_queues(fabric::SwitchingSettings& switching, Bytes bdp, Bytes packet) {
  // On very short links a BDP is less than the few packets that meet at a port by chance.
  const Bytes unit = std::clamp(bdp, packet * 16, kLargestQueue / 8);
  fill(switching.data_queue, switching.trimming ? unit : unit * 5);
  fill(switching.last_hop_queue, switching.data_queue->scaled(switching.trimming ? 1.5 : 1.0));
  fill(switching.priority_queue, unit * 4);
  fabric::EcnSettings& ecn = switching.ecn;
  // The thresholds follow a queue that the user has made shorter, and a threshold that the user has moved.
  const Bytes range = std::min(unit, *switching.data_queue);
  fill(ecn.kmin, ecn.kmax ? *ecn.kmax / 4 : range.scaled(0.2));
  fill(ecn.kmax, *ecn.kmin < range.scaled(0.8) ? range.scaled(0.8) : *ecn.kmin * 4);
  fill(ecn.pmax, 1.0);
  if (*ecn.kmin > *ecn.kmax) {
    throw SettingError(
        {"switching.ecn.kmin", "switching.ecn.kmax"},
        fmt::format("ecn.kmin ({}) is above ecn.kmax ({})", to_text(*ecn.kmin), to_text(*ecn.kmax)));
  }
}

// The least that the specification can express above the round trip through full queues. At the last hop
// trimmed packets may take half the link.
Time default_timeout(const Scenario& scenario, const Topology& topology) {
  const fabric::SwitchingSettings& switching = scenario.switching;
  const auto upper_hops = static_cast<std::int64_t>(topology.longest_path().size()) - 2;
  const Bytes queued =
      *switching.data_queue * upper_hops + *switching.last_hop_queue * (switching.trimming ? 2 : 1);
  const Time worst = *scenario.transport.nscc.base_rtt + host_link_rate(topology).time_for(queued);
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

std::uint32_t queue_bytes(Bytes setting, double scale) {
  return static_cast<std::uint32_t>(std::min(setting.real() * scale, kLargestQueue.real()));
}

}  // namespace

void derive_defaults(Scenario& scenario, const Topology& topology) {
  TransportSettings& transport = scenario.transport;
  fill(transport.ip, IpVersion::kIpv6);
  if (transport.srh && scenario.switching.kind != fabric::SwitchingKind::kSrv6) {
    throw SettingError({"transport.srh", "switching.kind"}, "an SRH needs switching.kind = \"srv6\"");
  }
  check_denials(transport, topology.planes());

  const Bytes encapsulation(Addressing(scenario, topology).largest_encapsulation());
  const Bytes packet = encapsulation + Bytes(mrc::kWriteHeaderBytes) + transport.mtu;
  NsccSettings& nscc = transport.nscc;
  fill(nscc.base_rtt, unloaded_round_trip(topology, packet, encapsulation + Bytes(mrc::kSackBytes)));
  derive_queues(scenario.switching, host_link_rate(topology).bytes_in(*nscc.base_rtt), packet);

  const auto derived = mrc::NsccConfig::derive(scenario.cluster.nic_rate, *nscc.base_rtt, transport.mtu,
                                               scenario.switching.trimming);
  fill(nscc.target_delay, derived.target_delay);
  fill(nscc.max_window, Bytes(static_cast<std::int64_t>(derived.max_window)));
  fill(transport.timeout, default_timeout(scenario, topology));
  // The responder's window must go on for as long as a loss takes to repair, which is a few round trips.
  const std::int64_t in_four_windows = *nscc.max_window * 4 / (transport.mtu * mrc::kPacketsPerMpr);
  fill(transport.mpr, static_cast<std::uint32_t>(std::clamp<std::int64_t>(in_four_windows, 32, 255)));
  fill(transport.min_active_evs, std::max(1U, transport.evs / 32));
  if (*transport.min_active_evs > transport.evs) {
    throw SettingError(
        {"transport.min_active_evs", "transport.evs"},
        fmt::format("min_active_evs ({}) is above evs ({})", *transport.min_active_evs, transport.evs));
  }
}

mrc::Config mrc_config(const Scenario& scenario, const Topology& topology) {
  const TransportSettings& transport = scenario.transport;
  mrc::Config config{.mtu = static_cast<std::uint32_t>(transport.mtu.count()),
                     .window_packets = *transport.mpr * mrc::kPacketsPerMpr,
                     .max_immediates = transport.max_immediates,
                     .sack_threshold = static_cast<std::uint32_t>(transport.sack_threshold.count()),
                     .base_rtt = *transport.nscc.base_rtt,
                     .timeout = *transport.timeout,
                     .linear_retries = transport.linear_retries,
                     .exponential_retries = transport.exponential_retries,
                     .evs = {topology.planes(), transport.evs, *transport.min_active_evs}};
  for (const std::uint32_t plane : transport.denied_planes) config.evs.denied_planes |= plane_bit(plane);
  for (const std::uint32_t ev : transport.denied_evs) {
    config.evs.denied.push_back(Ev::from_bits(static_cast<std::uint16_t>(ev)));
  }
  if (transport.congestion_control == CongestionControl::kNscc) {
    const NsccSettings& nscc = transport.nscc;
    config.nscc = mrc::NsccConfig::derive(scenario.cluster.nic_rate, *nscc.base_rtt, transport.mtu,
                                          scenario.switching.trimming, *nscc.target_delay, *nscc.max_window);
    config.nscc->gamma = nscc.gamma;
    config.nscc->max_md_jump = nscc.max_md_jump;
    config.nscc->quick_adapt = nscc.quick_adapt;
    config.nscc->qa_gate = nscc.qa_gate;
  }
  return config;
}

fabric::QueuePolicy queue_policy(const Scenario& scenario, const Topology& topology, NodeId node,
                                 const topology::Cable& cable) {
  const fabric::SwitchingSettings& switching = scenario.switching;
  const bool faces_nic = topology.is_nic(cable.peer);
  // The settings are for a link at the rate of a NIC's port. Others hold as much in time.
  const double scale = ratio(cable.rate, host_link_rate(topology));
  fabric::QueuePolicy policy{
      .data_limit = queue_bytes(faces_nic ? *switching.last_hop_queue : *switching.data_queue, scale),
      .priority_limit = queue_bytes(*switching.priority_queue, scale),
      .faces_nic = faces_nic,
      .leaf_uplink = !faces_nic && topology.level(node) == 1};
  if (const fabric::EcnSettings& ecn = switching.ecn; ecn.enabled && (!faces_nic || ecn.last_hop)) {
    policy.ecn = {queue_bytes(*ecn.kmin, scale), queue_bytes(*ecn.kmax, scale), *ecn.pmax};
  }
  return policy;
}

}  // namespace weft::sim
