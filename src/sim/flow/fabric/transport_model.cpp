#include "sim/flow/fabric/transport_model.h"

#include <cmath>

#include "network/mrc/config.h"
#include "network/roce/retry_timer.h"
#include "sim/assembly/transport/transport.h"
#include "sim/flow/fabric/seconds.h"
#include "sim/flow/fabric/unmodelled.h"
#include "sim/scenario/congestion_settings.h"
#include "sim/scenario/transport_traits.h"

namespace weft::flow {
namespace {

double variance_of(double count, Time each) { return count * each.in_seconds() * each.in_seconds(); }

}  // namespace

TransportModel::TransportModel(const sim::Setup& setup, Spread spread)
    : setup_(setup),
      transport_(setup.scenario.transport),
      repairs_by_probes_(sim::traits_of(transport_.kind).handles_trims),
      controller_(sim::congestion_config(setup, setup.topology->host_link_rate())),
      is_hashed_(spread == Spread::kByHeader),
      unmodelled_(unmodelled_settings(setup)) {}

std::optional<Bytes> TransportModel::window() const {
  const std::int64_t qps = repairs_by_probes_ ? 1 : transport_.qps;
  if (controller_.gives_window || controller_.needs_credits) return *transport_.nscc.max_window * qps;
  if (!repairs_by_probes_ && transport_.out_of_order)
    return transport_.mtu * *transport_.reorder_window * qps;
  return std::nullopt;
}

Time TransportModel::time_at_window(Bytes size, Time round_trip) const {
  const std::optional<Bytes> most = window();
  return most ? from_seconds(round_trip.in_seconds() * ratio(size, *most)) : Time();
}

Time TransportModel::congestion_loss(const Contention& contention) const {
  // A controller that knows the links' loads leaves a part of each idle, and then loses nothing to queues.
  if (controller_.needs_telemetry) return contention.on_links.scaled(1 / controller_.utilisation - 1);
  return loss_to_contention(contention);
}

Time TransportModel::loss_to_contention(const Contention& contention) const {
  // A full link between switches idles while a window or a rate recovers from a cut, and trims take its time.
  // Pauses keep the one link on which hashed traffic collides busy.
  constexpr double kWithWindow = 0.12;
  constexpr double kWithRate = 0.04;
  constexpr double kWithoutController = 0.02;
  // In an all-to-all the senders meet at one receiver after another. A window then shrinks, and a pause holds
  // up the traffic for other receivers that is hashed to the same link. More QPs even that out.
  constexpr double kOfPauses = 0.4;
  const double of_controller = controller_.gives_window ? kWithWindow
                               : controller_.gives_rate ? kWithRate
                                                        : kWithoutController;
  const bool pauses =
      sim::flow_control_of(setup_.scenario, contention.class_id) != fabric::FlowControl::kNone;
  const Time overload = std::max(contention.on_links - contention.at_nics, Time());
  const Time in_fabric = contention.is_held_in_fabric && !(is_hashed_ && pauses)
                             ? std::min(contention.on_links.scaled(of_controller), overload / 2)
                             : Time();
  if (!contention.converges) return in_fabric;
  const double at_receivers = is_hashed_ && pauses       ? kOfPauses / std::sqrt(transport_.qps)
                              : controller_.gives_window ? kWithWindow
                                                         : 0;
  if (!contention.is_held_in_fabric) return contention.on_links.scaled(at_receivers);
  return std::max(in_fabric, contention.at_nics.scaled(at_receivers) - overload);
}

double TransportModel::slowdown_by_pauses(ClassId id, Bytes size, double fan_in) const {
  // DCQCN holds an incast of a few QPs, and none of so many. Spraying divides the queue among many ports,
  // each of which may hold as much before it pauses.
  constexpr double kQpsBeyondDcqcn = 24;
  constexpr double kRestWhenSprayed = 0.2;
  const fabric::SwitchingSettings& switching = setup_.scenario.switching;
  const bool fills_buffer =
      size.real() * (fan_in - 1) > setup_.scenario.fabric.switch_buffer->real() * switching.alpha;
  if (sim::flow_control_of(setup_.scenario, id) == fabric::FlowControl::kNone ||
      fabric::is_scheduled(switching.kind) || controller_.gives_window || !fills_buffer)
    return 1;
  if (!controller_.gives_rate) return fan_in;
  return std::pow(
      fan_in, std::min(fan_in * transport_.qps / kQpsBeyondDcqcn, 1.0) * (is_hashed_ ? 1 : kRestWhenSprayed));
}

double TransportModel::uncertainty(const Contention& contention) const {
  const double on_links = std::min(ratio(contention.on_links, contention.time), 1.0);
  const double round_trip = ratio(setup_.round_trip, contention.time);
  // The causes are independent, so their squares add up.
  double squares = 0;
  const auto add = [&](double share) { squares += share * share; };
  add(0.04 * on_links + 0.1 * (1 - on_links));
  // A flow's first and last packets meet uneven queues. A collective's channels drift apart, and then
  // take turns on a link in place of sharing it.
  add(contention.is_flow ? round_trip : 0.2 * on_links * (1 - on_links));
  if (contention.is_held_in_fabric) add(0.15 * std::min((contention.slowdown() - 1) * 4, 1.0) * on_links);
  // At worst the library's own waits come on top of the slowest link's time, in place of hiding behind it.
  const Time unhidden =
      contention.on_links + contention.on_empty_fabric - contention.at_nics - contention.time;
  add(ratio(std::max(unhidden, Time()) / 2 + congestion_loss(contention) + contention.by_pauses,
            contention.time));
  if (contention.has_rivals || contention.converges) add(0.1);
  // A class gets the gaps that another leaves only if its senders are ready for them.
  if (contention.has_rivals && setup_.scenario.classes.size() > 1) add(0.25);
  // Flows keep a queue standing, which each step of a collective waits in.
  if (contention.mixes_with_flows) add(0.4);
  if (contention.is_chain) add(0.2);
  if (contention.has_faults) add(0.15);
  // What has been sprayed into a very slow link must drain there.
  add(std::min(round_trip * (contention.slowest_path - 1), 2.0));
  if (!unmodelled_.empty()) add(1);
  return std::sqrt(squares);
}

// A receiver sees a gap in what comes after it.
Time TransportModel::repair_of_gap() const {
  const fabric::SwitchingSettings& switching = setup_.scenario.switching;
  const Time in_fabric = fabric::is_scheduled(switching.kind) ? *switching.scheduler.reorder_timeout : Time();
  const bool waits = !repairs_by_probes_ && transport_.out_of_order;
  return setup_.round_trip * 2 + in_fabric + (waits ? *transport_.gap_timeout : Time());
}

Delay TransportModel::cost_of_losses(const Route& route, Bytes message) const {
  if (route.packets_lost == 0) return {};
  const double packets = std::max(ratio(message, transport_.mtu), 1.0);
  // RoCE waits for its timer if it loses the last packet of a message, a NAK or a resend. MRC waits if the
  // message is short.
  const double chance_of_wait = repairs_by_probes_
                                    ? (packets <= transport_.tail_packets ? 1 : 0)
                                    : std::min(1 / packets + 2 * route.worst_loss.probability, 1.0);
  const Time wait = repairs_by_probes_ ? transport_.tail_wait : retry_wait_after(Time());
  // Connections wait side by side, so beyond the first few only the one that loses most adds time.
  const auto in_series = [&](double share) {
    return std::min(route.packets_lost * share,
                    route.most_packets_lost * share + std::log1p(route.packets_lost * share));
  };
  const Time mean = from_seconds(in_series(1) * repair_of_gap().in_seconds() +
                                 in_series(chance_of_wait) * wait.in_seconds());
  return {mean, mean,
          variance_of(in_series(1), repair_of_gap()) + variance_of(in_series(chance_of_wait), wait)};
}

// That of a QP in the middle of the timer's range, which has heard nothing for so long.
Time TransportModel::retry_wait_after(Time lasted) const {
  constexpr std::uint8_t kMiddle = 128;
  const roce::Config config = sim::roce_qp_config(setup_, setup_.topology->host_link_rate());
  roce::RetryTimer timer(kMiddle);
  for (Time now;; timer.expire(now, config)) {
    timer.start(now, config);
    if (timer.deadline() >= lasted || !config.double_timeout || timer.deadline() >= config.give_up_after)
      return timer.deadline() - now;
    now = timer.deadline();
  }
}

Time TransportModel::time_to_send_blind(Time left) const {
  const std::optional<Bytes> most = window();
  return most ? std::min(left, setup_.topology->host_link_rate().time_for(*most)) : left;
}

Delay TransportModel::recovery(const Outage& outage) const {
  const auto [lasted, was_cut_off, has_more_to_send, tries] = outage;
  if (repairs_by_probes_) {
    // Probes slow down to a quarter of the outage so far, and two must be answered.
    const Time probing = std::min(lasted / 4, *transport_.timeout * 1024) + setup_.round_trip * 4;
    return {probing, probing};
  }
  const Time first = retry_wait_after(Time());
  // While a few of its paths lose packets for a moment, later packets mostly reveal the gaps. A scheduled
  // fabric sends few into a dead link, and holds the rest for as long as its edge knows of the outage.
  constexpr double kChanceOfLostTail = 0.2;
  constexpr std::int64_t kRoundTripsInMoment = 4;
  const fabric::SwitchingSettings& switching = setup_.scenario.switching;
  const bool is_scheduled = fabric::is_scheduled(switching.kind);
  const Time moment = is_scheduled ? first : setup_.round_trip * kRoundTripsInMoment;
  if ((lasted < moment && (!was_cut_off || (is_scheduled && switching.container.in_nic))) ||
      (has_more_to_send && lasted < first))
    return {repair_of_gap(), repair_of_gap() + lasted, variance_of(kChanceOfLostTail, first)};
  // The operation goes on with the last of its QPs, which is mostly late in the timer's range. Steps of the
  // golden ratio keep it from meeting a flapping link at the same point each time.
  const double point = std::fmod(0.85 + 0.618 * tries, 1.0);
  // What gets through on other paths keeps the timer from doubling.
  const Time wait = was_cut_off ? retry_wait_after(lasted) : first;
  const Time doubt = lasted < first ? wait / 4 : wait;
  if (lasted >= first) return {wait.scaled(point), doubt};
  return {std::max(*transport_.timeout + (first - *transport_.timeout).scaled(2 * point) - lasted, Time()),
          doubt};
}

// A path is dead when it has answered no probe for six round trips and 128 packet times.
Delay TransportModel::search_for_live_paths() const {
  if (!sim::nics_avoid_faults(setup_.scenario)) return {};
  const Time silence =
      setup_.round_trip * 6 + setup_.topology->host_link_rate().time_for(setup_.largest_packet * 128);
  return {silence, silence};
}

Time TransportModel::gives_up_after() const {
  if (!repairs_by_probes_) return transport_.give_up_after + *transport_.timeout;
  if (transport_.exponential_retries == mrc::kRetryForever) return Time::never();
  Time sum = *transport_.timeout * transport_.linear_retries;
  Time wait = *transport_.timeout;
  for (std::uint32_t retry = 0; retry <= transport_.exponential_retries; ++retry)
    sum += wait = std::min(wait * 2, mrc::kLongestTimeout);
  return sum;
}

}  // namespace weft::flow
