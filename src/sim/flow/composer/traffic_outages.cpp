// What faults do to the operations under way.
#include <utility>

#include "sim/flow/composer/traffic.h"

namespace weft::flow {

using fabric::FaultIndex;

void Traffic::place(DemandId id, Time now) {
  Operation& each = operation(id);
  each.detour = faults_.detour_of(*each.site);
  const Route& route = each.route();
  const TransportModel& transport = sites_.transport();
  if (route.broken_by) return lose_packets(id, route.broken_by, now);
  if (each.state == State::kLosing && each.culprit) {
    const Time lasted = now - each.first_loss;
    const Site& site = *each.site;
    const bool has_more =
        site.is_flow() && lasted < transport.time_to_send_blind(site.at_nics.scaled(each.left));
    return recover(id, transport.recovery({lasted, each.was_cut_off, has_more, each.recoveries++}), now);
  }
  if (route.avoided && searches_ &&
      searched_.emplace(each.site->lane, *route.avoided, faults_.view().last_death(*route.avoided).in_ps())
          .second) {
    each.culprit = route.avoided;
    each.first_loss = now;
    return recover(id, transport.search_for_live_paths(), now);
  }
  run(id, now);
}

void Traffic::lose_packets(DemandId id, std::optional<FaultIndex> culprit, Time now) {
  Operation& each = operation(id);
  each.state = State::kLosing;
  each.culprit = culprit;
  each.first_loss = std::min(each.first_loss, now);
  each.was_cut_off |= each.route().is_cut_off;
  record_.jobs[index_of(each.site->job)].has_stalled = true;
  schedule(id, std::max(each.first_loss + sites_.transport().gives_up_after(), now));
}

// Whether the operation could have ended without waiting for the outage.
bool Traffic::may_have_escaped(const Operation& each, Time now) const {
  constexpr std::int64_t kRoundTripsBetweenPieces = 40;
  const Site& site = *each.site;
  // Flows that share a link seldom end together.
  const double near_end = site.is_flow() ? 0.4 : 0.1;
  const bool is_flap =
      faults_.view().plan().faults()[index_of(*each.culprit)].spec.kind == fabric::FaultKind::kFlap;
  // Flows that a full link holds back may get through on their other paths, after a timeout or two.
  if (site.is_flow() && !each.was_cut_off && each.duration > site.at_nics * 2) return true;
  // Each link of a chain is used for only a part of the time.
  return is_flap || workload::is_chain(site.work.collective.kind) || each.left < near_end ||
         now - each.first_loss < sites_.setup().round_trip * kRoundTripsBetweenPieces;
}

void Traffic::recover(DemandId id, Delay delay, Time now) {
  Operation& each = operation(id);
  const FaultIndex culprit = each.culprit.value();
  const Onset onset{each.site->exchange, faults_.digest_of(culprit),
                    each.state == State::kLosing ? now : faults_.view().last_death(culprit)};
  if (const auto sampled = corrections_.recoveries.find(onset); sampled != corrections_.recoveries.end()) {
    // A sample is one draw of the timers, and the operation gets another.
    delay.doubt = std::max(delay.doubt, std::max(sampled->second - delay.mean, delay.mean - sampled->second));
    delay.mean = sampled->second;
  }
  if (!each.site->is_flow()) {
    OnsetUse& use =
        record_.onsets.try_emplace(onset, OnsetUse{{}, each.begun, each.first_loss, now}).first->second;
    if (use.first_loss == each.first_loss && use.whole_again == now) use.sites.push_back(each.site);
  }
  TrafficRecord::Job& job = record_.jobs[index_of(each.site->job)];
  job.has_stalled = true;
  job.variance = std::max(job.variance, delay.variance);
  Time& longest = record_.longest_stalls[culprit];
  longest = std::max(longest, now + delay.mean - each.first_loss);
  if (may_have_escaped(each, now)) delay.doubt = std::max(delay.doubt, now + delay.mean - each.first_loss);
  each.doubt += delay.doubt;
  each.state = State::kRecovering;
  schedule(id, now + delay.mean);
}

void Traffic::advance_faults(Time now) {
  std::vector<DemandId> hit;
  for (std::uint32_t index = 0; index < operations_.size(); ++index) {
    Operation& each = operations_[index];
    if (each.state == State::kFree || each.site->transfers.empty()) continue;
    // The loads of the old routes are shared out by the old rates.
    if (each.state == State::kRunning) record_progress(each, now);
    record_.loads.add(each.site->job, each.route().demand, std::exchange(each.unbooked, 0));
    if (each.state != State::kRecovering) hit.push_back(DemandId{index});
  }
  record_.loads.share_out(faults_.view());
  faults_.advance(now);
  std::erase_if(
      hit, [&](DemandId id) { return !operation(id).detour && !faults_.detour_of(*operation(id).site); });
  for (const DemandId id : hit) stop(id, now);
  for (const auto& [link, damage] : faults_.view().damage()) rates_.set_rate(link, damage.rate);
  for (const DemandId id : hit) place(id, now);
}

}  // namespace weft::flow
