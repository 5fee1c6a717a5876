#include "network/fabric/scheduled/link_monitor.h"

#include "core/random.h"

namespace weft::fabric::scheduled {
namespace {

// How far one search for a silence on a lossy link goes. The run may be over long before one comes.
constexpr std::int64_t kTicksSearched = 1024;

}  // namespace

LinkMonitor::LinkMonitor(const SchedulerSettings& settings, const LinkSpec& link)
    : condition_(link.condition),
      rate_(link.rate),
      latency_(link.latency),
      period_(*settings.keep_alive),
      silence_(*settings.silence),
      message_bytes_(static_cast<std::uint32_t>(settings.message->count())),
      random_key_(mix(link.random_key)) {}

bool LinkMonitor::has_heard(Time tick, const auto& arrives) const {
  const Time latest = tick - tick_after(latency_ - Time::ps(1), period_);
  for (Time sent = latest; sent + latency_ + silence_ >= tick; sent -= period_) {
    if (arrives(sent)) return true;
  }
  return false;
}

double LinkMonitor::chance_of_loss(const LinkState& state) const {
  const double lost = state.loss.chance_for(message_bytes_).probability;
  return lost + (1 - lost) * state.corruption.chance_for(message_bytes_).probability;
}

bool LinkMonitor::escapes(double chance, Time sent) const {
  return bits_to_unit(mix(random_key_, static_cast<std::uint64_t>(sent.in_ps()))) >= chance;
}

Speed LinkMonitor::speed_at(Time tick) const {
  // Before the run, the link was as it is at time zero.
  const auto state_at = [&](Time time) { return condition_.at(std::max(time, Time())); };
  const auto arrives = [&](Time sent) {
    const LinkState state = state_at(sent);
    return !state.dead && !state_at(sent + latency_).dead && escapes(chance_of_loss(state), sent);
  };
  const LinkState state = state_at(tick);
  return !state.down && has_heard(tick, arrives) ? speed_of(state, rate_) : Speed{0};
}

Time LinkMonitor::next_check(Time tick) const {
  // The state in which the oldest keep-alive that still counts was sent.
  const LinkState state = condition_.at(std::max(tick - silence_ - latency_, Time()));
  if (state.until <= tick) return tick + period_;
  const Time change =
      state.until == Time::never() ? Time::never() : tick_after(state.until - Time::ps(1), period_);
  const double chance = chance_of_loss(state);
  if (state.dead || chance == 0 || chance == 1) return change;

  const auto arrives = [&](Time sent) { return escapes(chance, sent); };
  const bool heard = has_heard(tick, arrives);
  const Time end = std::min(change, tick + period_ * kTicksSearched);
  Time next = tick + period_;
  while (next < end && has_heard(next, arrives) == heard) next += period_;
  return next;
}

}  // namespace weft::fabric::scheduled
