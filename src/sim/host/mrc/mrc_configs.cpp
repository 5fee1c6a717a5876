#include "sim/host/mrc/mrc_configs.h"

#include "sim/scenario/congestion_settings.h"
#include "sim/scenario/transport_traits.h"
#include "workload/jobs/workload.h"

namespace weft::sim {
namespace {

// For QPs that can send at `rate`.
mrc::Config mrc_config(const Setup& setup, Rate rate, ClassId id) {
  const TransportSettings& transport = setup.scenario.transport;
  mrc::Config config{.mtu = static_cast<std::uint32_t>(transport.mtu.count()),
                     .window_packets = *transport.mpr * mrc::kPacketsPerMpr,
                     .max_immediates = transport.max_immediates,
                     .sack_threshold = static_cast<std::uint32_t>(transport.sack_threshold->count()),
                     .base_rtt = *transport.nscc.base_rtt,
                     .timeout = *transport.timeout,
                     .tail_packets = transport.tail_packets,
                     .tail_wait = transport.tail_wait,
                     .linear_retries = transport.linear_retries,
                     .exponential_retries = transport.exponential_retries,
                     .lossless = !has_port_queues(setup.scenario, id),
                     .evs = {setup.topology->planes(), *transport.evs, *transport.min_active_evs}};
  for (const std::uint32_t plane : transport.denied_planes) config.evs.denied_planes |= plane_bit(plane);
  for (const std::uint32_t ev : transport.denied_evs) {
    config.evs.denied.push_back(Ev::from_bits(static_cast<std::uint16_t>(ev)));
  }
  config.evs.make_selector = mrc::selector_type(transport.path_selection).make;
  config.congestion = congestion_config(setup, rate);
  return config;
}

}  // namespace

MrcConfigs::MrcConfigs(const Setup& setup)
    : topology_(setup.topology.get()),
      common_(mrc_config(setup, setup.scenario.cluster.nic_rate, kDefaultClass)) {
  for (std::uint32_t gpu = 0; common_.congestion.needs_credits && gpu < topology_->gpus(); ++gpu) {
    const Rate rate = topology_->nic_rate(GpuId{gpu});
    if (!by_nic_rate_.contains(rate)) by_nic_rate_[rate] = congestion_config(setup, rate);
  }
  if (topology_->as_clos() != nullptr && setup.scenario.classes.size() == 1) return;
  for (const workload::Connection& connection : setup.workload->connections()) {
    if (connection.scale_up) continue;
    const Key key = key_of(connection);
    const auto [ports, rate, id] = key;
    if (by_pair_.contains(key)) continue;
    mrc::Config& config = by_pair_[key] = mrc_config(setup, rate, id);
    config.evs.denied_planes |= first_planes(topology_->planes()) & ~ports;
  }
}

MrcConfigs::Key MrcConfigs::key_of(const workload::Connection& connection) const {
  return {topology_->ports_towards(connection.source, connection.destination),
          topology_->rate_between(connection.source, connection.destination), connection.class_id};
}

const mrc::Config& MrcConfigs::of_sender(const workload::Connection& connection) const {
  return by_pair_.empty() ? common_ : by_pair_.at(key_of(connection));
}

const congestion::Config& MrcConfigs::of_pacer(GpuId gpu) const {
  return by_nic_rate_.at(topology_->nic_rate(gpu));
}

}  // namespace weft::sim
