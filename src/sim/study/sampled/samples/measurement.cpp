#include "sim/study/sampled/samples/measurement.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace weft::study {
namespace {

// A single short sample says little, and two that agree may do so by chance.
constexpr double kUncertaintyOfOne = 0.25;
constexpr double kChangeBeforeTheFirst = 0.1;
constexpr double kMostFixedShare = 0.9;

struct Centre {
  double share = 0;
  double picoseconds = 0;
};

double picoseconds_of(Time time) { return static_cast<double>(time.in_ps()); }

// Of the first laps of the sites that finished.
Centre centre_of(const Reading& reading) {
  Centre sum;
  double count = 0;
  for (const Reading::Seat& seat : reading.seats) {
    if (seat.laps.empty()) continue;
    sum = {sum.share + seat.share, sum.picoseconds + picoseconds_of(seat.laps.front())};
    ++count;
  }
  return count == 0 ? sum : Centre{sum.share / count, sum.picoseconds / count};
}

}  // namespace

// Where the line through the last two samples meets the axis. One value for all sites keeps their noise out
// of it. It is negative while traffic is still slowing down.
double Measurement::fixed_picoseconds(const Reading& reading) const {
  const Centre now = centre_of(reading);
  const Centre before = centre_of(latest_);
  if (before.share == 0 || now.share <= before.share) return picoseconds_of(overhead_);
  return (before.picoseconds * now.share - now.picoseconds * before.share) / (now.share - before.share);
}

void Measurement::take(Reading reading, double fixed) {
  fixed_ = fixed;
  const double typical = centre_of(reading).picoseconds;
  whole_laps_.clear();
  for (const Reading::Seat& seat : reading.seats) {
    for (Time& lap : whole_laps_.emplace_back(seat.laps)) {
      if (seat.share >= 1) continue;
      const double taken = picoseconds_of(lap);
      const double own = fixed < 0 ? fixed * taken / typical : std::min(fixed, taken * kMostFixedShare);
      const double whole = std::min(own + (taken - own) / seat.share, picoseconds_of(Time::never() / 2));
      lap = Time::ps(static_cast<std::int64_t>(whole));
    }
  }
  latest_ = std::move(reading);
  ++readings_;
  summarize();
}

void Measurement::add_like(const Measurement& healthy, Reading reading) {
  take(std::move(reading), healthy.fixed_);
  change_ = relative_change(healthy.slowest_, slowest_) * kUncertaintyOfOne;
  uncertainty_ = is_complete() || is_blocked() ? 0 : std::max(healthy.uncertainty_, change_);
}

void Measurement::add(Reading reading) {
  const Time old_mean = mean_;
  const Time old_slowest = slowest_;
  const double fixed = fixed_picoseconds(reading);
  take(std::move(reading), fixed);
  const double change =
      readings_ == 1 ? kChangeBeforeTheFirst
                     : std::max(relative_change(old_mean, mean_), relative_change(old_slowest, slowest_));
  uncertainty_ = readings_ == 1 ? kUncertaintyOfOne : std::max(change, change_ / 2);
  change_ = change;
  if (is_complete() || is_blocked()) uncertainty_ = 0;
}

void Measurement::allow_for_chance(std::uint64_t events) {
  if (is_complete() || is_blocked()) return;
  uncertainty_ = std::max(uncertainty_, kUncertaintyOfOne / std::sqrt(static_cast<double>(events) + 1));
}

// The later half of the laps is the steady state.
void Measurement::summarize() {
  const auto finished = std::ranges::count_if(whole_laps_, [](const auto& laps) { return !laps.empty(); });
  mean_ = slowest_ = Time();
  for (const std::vector<Time>& laps : whole_laps_) {
    const auto steady = std::span(laps).subspan(laps.size() / 2);
    Time own;
    for (const Time lap : steady) own += lap / std::ssize(steady);
    if (!laps.empty()) mean_ += own / finished;
    slowest_ = std::max(slowest_, own);
  }
}

bool Measurement::is_blocked() const {
  return std::ranges::any_of(whole_laps_, [](const std::vector<Time>& laps) { return laps.empty(); });
}

Time Measurement::duration(std::uint32_t seat, std::int64_t occurrence) const {
  const std::vector<Time>& laps = whole_laps_[seat];
  if (laps.empty()) return Time::never();
  const auto wanted = static_cast<std::size_t>(occurrence);
  const std::size_t steady = laps.size() / 2;
  return laps[wanted < laps.size() ? wanted : steady + wanted % (laps.size() - steady)];
}

}  // namespace weft::study
