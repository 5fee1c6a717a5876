#include "sim/scenario/congestion_settings.h"

#include <algorithm>

#include "sim/scenario/transport_traits.h"

namespace weft::sim {
namespace {

void derive_dcqcn(DcqcnSettings& settings, const congestion::Config& defaults) {
  const congestion::DcqcnConfig& dcqcn = defaults.dcqcn;
  fill(settings.g, dcqcn.g);
  fill(settings.cnp_interval, defaults.cnp_interval);
  fill(settings.alpha_period, dcqcn.alpha_period);
  fill(settings.increase_period, dcqcn.increase_period);
  fill(settings.fast_recovery_steps, dcqcn.fast_recovery_steps);
  fill(settings.additive_step, dcqcn.additive_step);
  fill(settings.hyper_step, dcqcn.hyper_step);
  fill(settings.min_rate, dcqcn.min_rate);
  fill(settings.byte_counter, dcqcn.byte_counter);
  // The published variant has none.
  if (dcqcn.decrease_period != Time()) fill(settings.decrease_period, dcqcn.decrease_period);
}

// The steps in the settings are for a port at the topology's host_link_rate(), and grow by `scale`.
congestion::DcqcnConfig dcqcn_config(const DcqcnSettings& settings, Rate line_rate, double scale) {
  return {.g = *settings.g,
          .alpha_period = *settings.alpha_period,
          .decrease_period = settings.decrease_period.value_or(Time()),
          .increase_period = *settings.increase_period,
          .byte_counter = *settings.byte_counter,
          .fast_recovery_steps = *settings.fast_recovery_steps,
          .additive_step = settings.additive_step->scaled(scale),
          .hyper_step = settings.hyper_step->scaled(scale),
          .min_rate = std::min(*settings.min_rate, line_rate)};
}

congestion::NsccConfig nscc_config(const Scenario& scenario, Rate line_rate) {
  const NsccSettings& settings = scenario.transport.nscc;
  // The setting is for the fastest NIC.
  const Bytes max_window = settings.max_window->scaled(ratio(line_rate, scenario.cluster.nic_rate));
  auto config =
      congestion::NsccConfig::derive(line_rate, *settings.base_rtt, scenario.transport.mtu,
                                     *scenario.switching.trimming, *settings.target_delay, max_window);
  config.gamma = settings.gamma;
  config.max_md_jump = settings.max_md_jump;
  config.quick_adapt = settings.quick_adapt;
  config.qa_gate = settings.qa_gate;
  // A scheduled fabric sends the first packets without a grant, so their round trip is shorter than any later
  // one.
  config.learns_base_rtt = !fabric::is_scheduled(scenario.switching.kind);
  return config;
}

congestion::CreditConfig credit_config(const Setup& setup, const congestion::Config& controller) {
  constexpr double kShareOfLink = 0.99;
  const congestion::NsccConfig limits = nscc_config(setup.scenario, controller.line_rate);
  const bool is_oversubscribed = std::ranges::max(setup.scenario.fabric.oversubscription) > 1;
  return {
      .window = static_cast<std::int64_t>(limits.max_window),
      .packet = static_cast<std::int64_t>(limits.full_packet),
      .rate = controller.line_rate.scaled(kShareOfLink * limits.full_packet / setup.largest_packet.real()),
      .follows_fabric = is_oversubscribed && !controller.gives_window};
}

congestion::NsccConfig usual_nscc(const Scenario& scenario) {
  return congestion::NsccConfig::derive(scenario.cluster.nic_rate, *scenario.transport.nscc.base_rtt,
                                        scenario.transport.mtu, *scenario.switching.trimming);
}

}  // namespace

congestion::Config controller_defaults(const Scenario& scenario, Rate line_rate) {
  const std::optional<std::string>& named = scenario.transport.congestion_control;
  return congestion::default_config(
      named ? std::string_view(*named) : traits_of(scenario.transport.kind).usual_controller, line_rate);
}

bool has_window(const Scenario& scenario) {
  const congestion::Config controller = controller_defaults(scenario, scenario.cluster.nic_rate);
  return controller.gives_window || controller.needs_credits;
}

bool uses_base_rtt(const Scenario& scenario) {
  return traits_of(scenario.transport.kind).chooses_paths ||
         controller_defaults(scenario, scenario.cluster.nic_rate).gives_window;
}

Time base_round_trip(const Setup& setup) {
  return uses_base_rtt(setup.scenario) ? setup.scenario.transport.nscc.base_rtt.value_or(setup.round_trip)
                                       : setup.round_trip;
}

Bytes usual_window(const Scenario& scenario) {
  return Bytes(static_cast<std::int64_t>(usual_nscc(scenario).max_window));
}

void derive_window_settings(Setup& setup) {
  NsccSettings& nscc = setup.scenario.transport.nscc;
  fill(nscc.base_rtt, setup.round_trip);
  fill(nscc.target_delay, usual_nscc(setup.scenario).target_delay);
  const double bdps = controller_defaults(setup.scenario, setup.scenario.cluster.nic_rate).window_in_bdps;
  fill(nscc.max_window, usual_window(setup.scenario).scaled(bdps / congestion::Config().window_in_bdps));
}

void derive_controller_settings(Setup& setup) {
  TransportSettings& transport = setup.scenario.transport;
  fill(transport.congestion_control, std::string(traits_of(transport.kind).usual_controller));
  const congestion::Config defaults = controller_defaults(setup.scenario, setup.topology->host_link_rate());
  if (defaults.gives_window) derive_window_settings(setup);
  if (defaults.is_dcqcn()) derive_dcqcn(transport.dcqcn, defaults);
}

congestion::Config congestion_config(const Setup& setup, Rate line_rate) {
  const TransportSettings& transport = setup.scenario.transport;
  congestion::Config config = controller_defaults(setup.scenario, line_rate);
  config.base_rtt = base_round_trip(setup);
  if (config.gives_window) config.nscc = nscc_config(setup.scenario, line_rate);
  config.switches = static_cast<std::uint32_t>(setup.topology->longest_path().size() - 1);
  if (config.needs_credits) config.credits = credit_config(setup, config);
  if (config.is_dcqcn()) {
    config.cnp_interval = *transport.dcqcn.cnp_interval;
    config.dcqcn =
        dcqcn_config(transport.dcqcn, line_rate, ratio(line_rate, setup.topology->host_link_rate()));
  }
  return config;
}

}  // namespace weft::sim
