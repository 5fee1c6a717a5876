// NICs that run RoCE or InfiniBand.
#include <algorithm>

#include "sim/assembly/transport/longest_queueing.h"
#include "sim/assembly/transport/transport.h"
#include "sim/host/roce/roce_nic.h"
#include "sim/scenario/congestion_settings.h"

namespace weft::sim {
namespace {

constexpr double kTimerSpread = 0.25;

roce::Framing framing_of(const Scenario& scenario) {
  if (scenario.transport.infiniband) return roce::Framing::kInfiniBand;
  return scenario.transport.ip == IpVersion::kIpv6 ? roce::Framing::kIpv6 : roce::Framing::kIpv4;
}

void derive_roce_packets(Setup& setup) {
  TransportSettings& transport = setup.scenario.transport;
  if (!transport.infiniband) fill(transport.ip, IpVersion::kIpv4);
  fill(transport.adaptive_routing, false);
  const roce::Framing framing = framing_of(setup.scenario);
  const congestion::Config controller = controller_defaults(setup.scenario, setup.scenario.cluster.nic_rate);
  fill(transport.ack_interval, controller.needs_every_ack ? 1 : roce::Config().ack_interval);
  const Bytes telemetry(roce::Config{.congestion = controller}.telemetry_bytes());
  setup.largest_packet =
      telemetry + Bytes(roce::wire_bytes(framing, roce::Ordering::kOutOfOrder, {.has_immediate = true},
                                         static_cast<std::uint32_t>(transport.mtu.count())));
  setup.round_trip = topology::round_trip_over(setup.topology->longest_path(), setup.largest_packet,
                                               telemetry + Bytes(roce::wire_bytes(framing, roce::Ack{})));
}

Time whole_microseconds(Time time) { return Time::us(time / Time::us(1)); }

void derive_roce_timers(Setup& setup) {
  TransportSettings& transport = setup.scenario.transport;
  const roce::Config usual;
  const std::int64_t bdp_packets =
      setup.topology->host_link_rate().bytes_in(setup.round_trip) / transport.mtu;
  fill(transport.reorder_window, static_cast<std::uint32_t>(std::clamp<std::int64_t>(
                                     bdp_packets * 3, usual.reorder_window, roce::kMaxWindow)));
  std::optional<Bytes> window;
  if (transport.out_of_order) window = transport.mtu * *transport.reorder_window * transport.qps;
  // The usual figures, unless the fabric is so long or its queues so deep that they would fire without a
  // loss.
  const Time queueing = whole_microseconds(std::min(longest_queueing(setup, window), usual.max_timeout));
  // Packets that keep to one path cannot overtake each other, however long they wait.
  const Time disorder = *transport.adaptive_routing ? queueing : Time();
  fill(transport.gap_timeout, std::max({usual.gap_timeout, setup.round_trip * 2, disorder}));
  fill(transport.timeout, std::max(usual.timeout, whole_microseconds(setup.round_trip * 4) + queueing));
  fill(transport.max_timeout, usual.max_timeout);
}

class RoceTransport final : public Transport {
 public:
  explicit RoceTransport(const Setup& setup)
      : shared_{.topology = setup.topology.get(),
                .workload = setup.workload.get(),
                .seed = setup.scenario.seed,
                .qps = setup.scenario.transport.qps,
                .qp_cost = setup.scenario.transport.qp_cost,
                .adaptive = *setup.scenario.transport.adaptive_routing} {
    for (std::uint32_t gpu = 0; gpu < setup.topology->gpus(); ++gpu) {
      for (PortIndex port = 0; port < setup.topology->ports(NodeId{gpu}); ++port) {
        const Rate rate = setup.topology->cable(NodeId{gpu}, port).rate;
        if (!shared_.configs.contains(rate)) shared_.configs.emplace(rate, roce_qp_config(setup, rate));
      }
    }
  }

  std::unique_ptr<HostGroup> make_hosts(std::vector<GpuId> gpus, NicAttachments attachments,
                                        std::span<Goodput> goodput) const override {
    return make_hosts_with<RoceNic>(shared_, std::move(gpus), std::move(attachments), goodput);
  }

  std::vector<PortAndHeader> headers(ConnectionId connection) const override {
    return RoceNic::headers(shared_, connection);
  }

 private:
  RoceNic::Shared shared_;
};

std::unique_ptr<Transport> make_roce(const Setup& setup) { return std::make_unique<RoceTransport>(setup); }

}  // namespace

roce::Config roce_qp_config(const Setup& setup, Rate line_rate) {
  const TransportSettings& transport = setup.scenario.transport;
  return {.framing = framing_of(setup.scenario),
          .ordering = transport.out_of_order ? roce::Ordering::kOutOfOrder : roce::Ordering::kInOrder,
          .mtu = static_cast<std::uint32_t>(transport.mtu.count()),
          .first_psn = Psn(transport.first_psn),
          .ack_interval = *transport.ack_interval,
          .timeout = *transport.timeout,
          .timer_spread = kTimerSpread,
          .double_timeout = transport.double_timeout,
          .max_timeout = *transport.max_timeout,
          .give_up_after = transport.give_up_after,
          .reorder_window = *transport.reorder_window,
          .gap_timeout = *transport.gap_timeout,
          .congestion = congestion_config(setup, line_rate)};
}

const TransportType kRoceTransport{derive_roce_packets, derive_roce_timers, make_roce};

}  // namespace weft::sim
