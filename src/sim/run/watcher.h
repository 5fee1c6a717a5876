// Samples watched links and flows while the scheduler stands still, so that packets pay nothing for it.
// The times of the samples follow from the scenario alone.
#pragma once

#include <span>
#include <vector>

#include "sim/assembly/network.h"
#include "sim/run/watch.h"

namespace weft::sim {

class Watcher {
 public:
  Watcher(const Setup& setup, const Network& network, std::span<const Watch> watches);

  // Time::never() if nothing is watched.
  Time next_sample() const { return next_; }
  // Call this when everything before next_sample() has happened, and nothing after.
  void sample();
  // Takes the last sample, of a network that has run until `now`.
  void stop(Time now);
  // The samples are cut off at `end`.
  std::vector<WatchResult> finish(Time end);

 private:
  struct Series {
    const Watch* watch = nullptr;
    WatchSample totals;  // since time zero, as of the last sample
    std::vector<WatchSample> samples;
  };

  void sample_at(Time now);
  WatchSample read_totals(const Watch& watch, Time now) const;

  const Setup& setup_;
  const Network& network_;
  std::vector<Series> series_;
  Time step_;
  Time last_;
  Time next_;
};

}  // namespace weft::sim
