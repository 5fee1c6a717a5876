#include "sim/study/operations/history.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/exponential.h"

namespace weft::study {
namespace {

// Tracks the work that a job gets done. Times are in seconds, as Time does not reach a month.
class JobClock {
 public:
  explicit JobClock(const sim::OperationsSettings& settings)
      : checkpoint_every_(settings.checkpoint_every.in_seconds()),
        restart_time_(settings.restart_time.in_seconds()) {}

  void run_until(double end) {
    now_ = std::min(std::max(now_, stalled_until_), end);
    while (now_ < end) {
      while (!slowed_until_.empty() && slowed_until_.begin()->second <= now_)
        slowed_until_.erase(slowed_until_.begin());
      const auto [slowdown, until] = slowed_until_.empty() ? Slowed{1, end} : *slowed_until_.begin();
      const double next = std::min(until, end);
      unsaved_ += (next - now_) / slowdown;
      now_ = next;
    }
    const double saving = std::floor(unsaved_ / checkpoint_every_) * checkpoint_every_;
    saved_ += saving;
    unsaved_ -= saving;
  }

  void apply_failure(const FailureCost& cost, Time lasts) {
    if (cost.slowdown > 1) {
      double& until = slowed_until_[cost.slowdown];
      until = std::max(until, now_ + lasts.in_seconds());
    }
    // A job that is restarting has no connections.
    if (now_ < restarts_until_) return;
    stalled_until_ = std::max(stalled_until_, now_ + cost.stall.in_seconds());
    if (!cost.restarts) return;
    ++restarts_;
    unsaved_ = 0;
    stalled_until_ = restarts_until_ = now_ + cost.stall.in_seconds() + restart_time_;
  }

  double work() const { return saved_ + unsaved_; }
  std::uint64_t restarts() const { return restarts_; }

 private:
  using Slowed = std::pair<const double, double>;

  double checkpoint_every_;
  double restart_time_;
  double now_ = 0;
  double saved_ = 0;
  double unsaved_ = 0;
  double stalled_until_ = 0;
  double restarts_until_ = 0;
  std::map<double, double, std::greater<>> slowed_until_;  // by slowdown, the worst first
  std::uint64_t restarts_ = 0;
};

}  // namespace

double expected_events(const FailureClass& failures, Period duration) {
  return static_cast<double>(failures.elements) * failures.per_year * ratio(duration, sim::kYear);
}

History draw_history(std::span<const FailureClass> classes, const sim::OperationsSettings& settings,
                     Random random) {
  const double duration = settings.duration->in_seconds();
  std::vector<double> sums;  // of the expected events, up to each class
  for (const FailureClass& each : classes)
    sums.push_back((sums.empty() ? 0 : sums.back()) + expected_events(each, *settings.duration));
  const double expected = sums.empty() ? 0 : sums.back();

  History history{.events = std::vector<std::uint64_t>(classes.size())};
  JobClock clock(settings);
  double gaps = exponential(random);
  while (gaps < expected) {
    const auto drawn =
        static_cast<std::size_t>(std::ranges::upper_bound(sums, random.unit() * expected) - sums.begin());
    const FailureClass& failures = classes[drawn];
    ++history.events[drawn];
    clock.run_until(duration * gaps / expected);
    clock.apply_failure(failures.costs[random.below(static_cast<std::uint32_t>(failures.costs.size()))],
                        failures.lasts);
    gaps += exponential(random);
  }
  clock.run_until(duration);
  history.availability = std::min(clock.work() / duration, 1.0);
  history.restarts = clock.restarts();
  return history;
}

}  // namespace weft::study
