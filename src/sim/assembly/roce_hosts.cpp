#include "sim/assembly/roce_hosts.h"

#include <fmt/core.h>

#include "network/fabric/ports/shared_buffer.h"
#include "network/mrc/congestion.h"

namespace weft::sim {
namespace {

roce::Framing framing_of(const Scenario& scenario) {
  if (scenario.transport.infiniband) return roce::Framing::kInfiniBand;
  return scenario.transport.ip == IpVersion::kIpv6 ? roce::Framing::kIpv6 : roce::Framing::kIpv4;
}

void derive_dcqcn(DcqcnSettings& settings, const roce::CongestionConfig& defaults) {
  const roce::DcqcnConfig& dcqcn = defaults.dcqcn;
  fill(settings.g, dcqcn.g);
  fill(settings.cnp_interval, defaults.cnp_interval);
  fill(settings.alpha_period, dcqcn.alpha_period);
  fill(settings.increase_period, dcqcn.increase_period);
  fill(settings.fast_recovery_steps, dcqcn.fast_recovery_steps);
  fill(settings.additive_step, dcqcn.additive_step);
  fill(settings.hyper_step, dcqcn.hyper_step);
  fill(settings.min_rate, dcqcn.min_rate);
  // Each variant has only one of these.
  if (dcqcn.decrease_period != Time()) fill(settings.decrease_period, dcqcn.decrease_period);
  if (dcqcn.byte_counter != Bytes()) fill(settings.byte_counter, dcqcn.byte_counter);
}

// The steps in the settings are for a port of `reference` rate, and grow with the port's.
roce::CongestionConfig congestion_config(const TransportSettings& transport, Rate line_rate, Rate reference) {
  roce::CongestionConfig config = roce::default_congestion(*transport.congestion_control, line_rate);
  if (!config.is_dcqcn()) return config;
  const DcqcnSettings& settings = transport.dcqcn;
  const double scale = ratio(line_rate, reference);
  config.cnp_interval = *settings.cnp_interval;
  config.dcqcn = {.g = *settings.g,
                  .alpha_period = *settings.alpha_period,
                  .decrease_period = settings.decrease_period.value_or(Time()),
                  .increase_period = *settings.increase_period,
                  .byte_counter = settings.byte_counter.value_or(Bytes()),
                  .fast_recovery_steps = *settings.fast_recovery_steps,
                  .additive_step = settings.additive_step->scaled(scale),
                  .hyper_step = settings.hyper_step->scaled(scale),
                  .min_rate = std::min(*settings.min_rate, line_rate)};
  return config;
}

roce::Config qp_config(const Setup& setup, Rate line_rate) {
  const TransportSettings& transport = setup.scenario.transport;
  return {.framing = framing_of(setup.scenario),
          .ordering = transport.out_of_order ? roce::Ordering::kOutOfOrder : roce::Ordering::kInOrder,
          .mtu = static_cast<std::uint32_t>(transport.mtu.count()),
          .first_psn = Psn(transport.first_psn),
          .ack_interval = transport.ack_interval,
          .timeout = *transport.timeout,
          .double_timeout = transport.double_timeout,
          .timer_slack = *transport.timeout / 2,
          .give_up_after = transport.give_up_after,
          .reorder_window = *transport.reorder_window,
          .gap_timeout = *transport.gap_timeout,
          .congestion = congestion_config(transport, line_rate, setup.topology->host_link_rate())};
}

}  // namespace

Bytes largest_roce_packet(const Scenario& scenario) {
  return Bytes(roce::wire_bytes(framing_of(scenario), roce::Ordering::kOutOfOrder, {.has_immediate = true},
                                static_cast<std::uint32_t>(scenario.transport.mtu.count())));
}

Bytes pfc_headroom(const Setup& setup, NodeId node, const topology::Cable& cable, Bytes largest_packet) {
  const topology::Topology& topology = *setup.topology;
  if (const auto given = setup.scenario.switching.pfc.headroom)
    return Bytes(queue_bytes(*given, cable.rate, topology));
  const Time round_trip = cable.delay * 2 + topology.switch_delay(node) + topology.switch_delay(cable.peer);
  return fabric::pfc_headroom(cable.rate, round_trip, largest_packet);
}

void derive_roce_transport(Setup& setup) {
  Scenario& scenario = setup.scenario;
  TransportSettings& transport = scenario.transport;
  fill(transport.congestion_control, std::string(roce::kDefaultController));
  if (mrc::find_controller(*transport.congestion_control) != nullptr) {
    throw SettingError({"transport.congestion_control", "transport.kind"},
                       *transport.congestion_control +
                           " needs MRC's SACKs; with RoCE set transport.congestion_control to dcqcn or none");
  }
  if (!transport.infiniband) fill(transport.ip, IpVersion::kIpv4);
  const Rate link_rate = setup.topology->host_link_rate();
  setup.round_trip = unloaded_round_trip(*setup.topology, largest_roce_packet(scenario),
                                         Bytes(roce::wire_bytes(framing_of(scenario), roce::Ack{})));
  // The usual figures, unless the fabric is so long that they would fire on a healthy one.
  const roce::Config usual;
  const std::int64_t bdp_packets = link_rate.bytes_in(setup.round_trip) / transport.mtu;
  fill(transport.timeout, std::max(usual.timeout, setup.round_trip * 4));
  fill(transport.gap_timeout, std::max(usual.gap_timeout, setup.round_trip * 2));
  fill(transport.reorder_window, static_cast<std::uint32_t>(std::clamp<std::int64_t>(
                                     bdp_packets * 3, usual.reorder_window, roce::kMaxWindow)));
  fill(transport.adaptive_routing, scenario.switching.kind == fabric::SwitchingKind::kDlb);

  const roce::CongestionConfig defaults = roce::default_congestion(*transport.congestion_control, link_rate);
  if (defaults.is_dcqcn()) derive_dcqcn(transport.dcqcn, defaults);
  // Where no controller asks for thresholds, DCQCN's serve.
  const roce::EcnThresholds ecn = defaults.ecn.kmax > Bytes()
                                      ? defaults.ecn
                                      : roce::default_congestion(roce::kDefaultController, link_rate).ecn;
  fill(scenario.switching.ecn.last_hop, true);
  fill(scenario.switching.ecn.on_arrival, ecn.on_arrival);
  derive_ecn(scenario.switching.ecn, ecn.kmin, ecn.kmax, ecn.pmax);
}

RoceHosts::RoceHosts(const Setup& setup)
    : shared_{.topology = setup.topology.get(),
              .workload = setup.workload.get(),
              .seed = setup.scenario.seed,
              .qps = setup.scenario.transport.qps,
              .qp_cost = setup.scenario.transport.qp_cost,
              .adaptive = *setup.scenario.transport.adaptive_routing} {
  for (std::uint32_t gpu = 0; gpu < setup.topology->gpus(); ++gpu) {
    for (PortIndex port = 0; port < setup.topology->ports(NodeId{gpu}); ++port) {
      const Rate rate = setup.topology->cable(NodeId{gpu}, port).rate;
      if (!shared_.configs.contains(rate)) shared_.configs.emplace(rate, qp_config(setup, rate));
    }
  }
}

std::unique_ptr<HostGroup> RoceHosts::make(std::vector<GpuId> gpus, std::vector<Equipment::Links> links,
                                           std::span<Goodput> goodput, const GateMaker& make_gate) const {
  std::vector<RoceNic> nics;
  nics.reserve(gpus.size());
  for (std::size_t index = 0; index < gpus.size(); ++index) {
    std::vector<fabric::LinkGate> gates;
    gates.reserve(links[index].size());
    for (PortIndex port = 0; port < links[index].size(); ++port) {
      gates.push_back(make_gate(shared_.topology->cable(node_of(gpus[index]), port)));
    }
    nics.emplace_back(shared_, gpus[index], std::move(links[index]), gates);
  }
  return std::make_unique<HostsWith<RoceNic>>(*shared_.workload, std::move(gpus), goodput, std::move(nics));
}

}  // namespace weft::sim
