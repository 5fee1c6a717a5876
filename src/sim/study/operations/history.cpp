#include "sim/study/operations/history.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "core/exponential.h"

namespace weft::study {
namespace {

// Times are in seconds, as Time does not reach a month.
struct Failure {
  double at = 0;
  double lasts = 0;
  std::size_t of_class = 0;
  const FailureCost* cost = nullptr;
};

// By rejection from the exponential distribution.
double standard_normal(Random& random) {
  for (;;) {
    const double size = exponential(random);
    if (exponential(random) > (size - 1) * (size - 1) / 2) return random.chance(0.5) ? size : -size;
  }
}

std::vector<Failure> draw_failures(std::span<const FailureClass> classes, Period duration,
                                   std::uint64_t key) {
  std::vector<Failure> failures;
  for (std::size_t index = 0; index < classes.size(); ++index) {
    const FailureClass& each = classes[index];
    Random random(mix(key, (index_of(each.kind) * 2U + (each.at_nic ? 1U : 0U)) << 16 | each.tier));
    const double expected = expected_events(each, duration);
    const auto before = std::ssize(failures);
    double gaps = exponential(random);
    while (gaps < expected) {
      failures.push_back(
          {duration.in_seconds() * gaps / expected,
           each.seconds * (each.spread > 0 ? std::exp(each.spread * standard_normal(random)) : 1), index,
           &each.costs[random.below(static_cast<std::uint32_t>(each.costs.size()))]});
      gaps += exponential(random);
    }
    std::ranges::inplace_merge(failures, failures.begin() + before, {}, &Failure::at);
  }
  return failures;
}

// Tracks the work that a job gets done, and charges each second that it loses to a cause.
class JobClock {
 public:
  JobClock(const sim::OperationsSettings& settings, std::uint32_t spares, History& history)
      : history_(history),
        checkpoint_every_(settings.checkpoint_every.in_seconds()),
        share_in_checkpoints_(
            ratio(settings.checkpoint_time, settings.checkpoint_every + settings.checkpoint_time)),
        restart_time_(settings.restart_time.in_seconds()),
        spares_(spares) {}

  void run_until(double end) {
    const double resumes = std::min(std::max(now_, stalled_until_), end);
    charge(stalled_by_, resumes - std::exchange(now_, resumes));
    while (now_ < end) {
      while (!slowed_.empty() && slowed_.begin()->second.until <= now_) slowed_.erase(slowed_.begin());
      const auto [slowdown, by] = slowed_.empty() ? Slowed{1, {end}} : *slowed_.begin();
      const double next = std::min(by.until, end);
      const double training = (next - now_) * (1 - share_in_checkpoints_);
      history_.seconds_in_checkpoints += next - now_ - training;
      charge(by.of_class, training - training / slowdown);
      unsaved_ += training / slowdown;
      now_ = next;
    }
    const double saving = std::floor(unsaved_ / checkpoint_every_) * checkpoint_every_;
    saved_ += saving;
    unsaved_ -= saving;
  }

  void apply(const Failure& failure, const FailureClass& kind) {
    const FailureCost& cost = *failure.cost;
    ++history_.classes[failure.of_class].events;
    if (cost.slowdown > 1) {
      Cause& cause = slowed_[cost.slowdown];
      cause = {std::max(cause.until, now_ + failure.lasts), failure.of_class};
    }
    const double stall = cost.stall.in_seconds();
    if (cost.restarts && (failure.lasts > stall || !kind.is_of_network()))
      return restart(failure, now_ + stall);
    const double waited = std::max(failure.lasts - cost.unnoticed.in_seconds(), 0.0) * (1 + kind.outwait);
    stall_until(now_ + (cost.restarts ? waited : std::min(waited, stall)), failure.of_class);
  }

  double work() const { return saved_ + unsaved_; }

 private:
  struct Cause {
    double until = 0;
    std::size_t of_class = 0;
  };
  using Slowed = std::pair<const double, Cause>;

  void charge(std::size_t of_class, double seconds) {
    if (seconds > 0) history_.classes[of_class].seconds_lost += seconds;
  }

  void stall_until(double time, std::size_t of_class) {
    if (time <= stalled_until_) return;
    stalled_until_ = time;
    stalled_by_ = of_class;
  }

  // The job starts again once no more servers are away than it has spares. One that is still waiting to start
  // has nothing more to lose.
  void restart(const Failure& failure, double noticed_at) {
    away_until_.erase(away_until_.begin(), away_until_.upper_bound(noticed_at));
    for (std::uint32_t server = 0; server < failure.cost->servers_cut_off; ++server)
      away_until_.insert(now_ + failure.lasts);
    const double has_servers_at =
        away_until_.size() > spares_ ? *std::next(away_until_.rbegin(), spares_) : noticed_at;
    if (now_ >= restarts_until_) {
      ++history_.classes[failure.of_class].restarts;
      charge(failure.of_class, std::exchange(unsaved_, 0));
    } else if (away_until_.size() <= spares_) {
      return;
    }
    restarts_until_ = std::max(restarts_until_, std::max(has_servers_at, noticed_at) + restart_time_);
    stall_until(restarts_until_, failure.of_class);
  }

  History& history_;
  double checkpoint_every_;
  double share_in_checkpoints_;
  double restart_time_;
  std::uint32_t spares_;
  double now_ = 0;
  double saved_ = 0;
  double unsaved_ = 0;
  double stalled_until_ = 0;
  std::size_t stalled_by_ = 0;
  double restarts_until_ = 0;
  std::map<double, Cause, std::greater<>> slowed_;  // by slowdown, the worst first
  std::multiset<double> away_until_;                // one for each server that cannot be used
};

}  // namespace

double expected_events(const FailureClass& failures, Period duration) {
  return static_cast<double>(failures.elements) * failures.per_year * ratio(duration, sim::kYear);
}

std::uint32_t usual_spares(std::span<const FailureClass> classes) {
  double away = 0;  // in the mean. Their number has a Poisson distribution
  for (const FailureClass& each : classes) {
    const auto taking_one = std::ranges::count(each.costs, 1U, &FailureCost::servers_cut_off);
    away += expected_events(each, sim::kYear) * each.seconds / sim::kYear.in_seconds() *
            static_cast<double>(taking_one) / static_cast<double>(each.costs.size());
  }
  return away == 0 ? 0 : static_cast<std::uint32_t>(std::ceil(away + 4 * std::sqrt(away))) + 2;
}

History draw_history(std::span<const FailureClass> classes, const sim::OperationsSettings& settings,
                     std::uint32_t spare_servers, std::uint64_t random_key) {
  const double duration = settings.duration->in_seconds();
  History history{.classes = std::vector<History::OfClass>(classes.size())};
  JobClock clock(settings, spare_servers, history);
  for (const Failure& failure : draw_failures(classes, *settings.duration, random_key)) {
    clock.run_until(failure.at);
    clock.apply(failure, classes[failure.of_class]);
  }
  clock.run_until(duration);
  history.availability = std::min(clock.work() / duration, 1.0);
  return history;
}

}  // namespace weft::study
