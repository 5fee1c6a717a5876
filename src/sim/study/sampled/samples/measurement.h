// What samples of growing length say about the time of one exchange at each of its sites.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "core/units.h"

namespace weft::study {

// How much of an exchange a sample runs: a share of it once, or all of it several times.
struct Extent {
  double share = 1;
  std::uint32_t laps = 1;

  double amount() const { return share * laps; }
};

struct Reading {
  struct Seat {
    double share = 1;
    std::vector<Time> laps;  // empty if the site could not finish
  };

  Extent extent;  // with the largest share that any seat ran
  std::vector<Seat> seats;
};

class Measurement {
 public:
  // `repeats` is how often the job runs the exchange, and `overhead` a first guess of its fixed time.
  Measurement(std::int64_t repeats, Time overhead) : repeats_(repeats), overhead_(overhead) {}

  // Each is about twice as long as the last.
  void add(Reading reading);
  // The first, of the same extent as the last of the phase without its faults. What a fault costs is a small
  // difference of two times, so both must be found alike.
  void add_like(const Measurement& healthy, Reading reading);
  // What the last reading found rests on so few chance events.
  void allow_for_chance(std::uint64_t events);
  std::uint32_t readings() const { return readings_; }
  const Extent& extent() const { return latest_.extent; }
  // It has seen all that the job will do.
  bool is_complete() const { return readings_ > 0 && extent().share >= 1 && extent().laps >= repeats_; }
  // Some site could not finish.
  bool is_blocked() const;

  // Of the job's n-th run of the exchange. Time::never() if the site cannot finish.
  Time duration(std::uint32_t seat, std::int64_t occurrence) const;
  // The mean over the sites that can finish, and the slowest of them.
  Time mean() const { return mean_; }
  Time slowest() const { return slowest_; }
  // By what share the times may be wrong, judged by how they changed as the samples grew.
  double uncertainty() const { return uncertainty_; }

 private:
  double fixed_picoseconds(const Reading& reading) const;
  void take(Reading reading, double fixed);
  void summarize();

  std::int64_t repeats_;
  Time overhead_;
  std::uint32_t readings_ = 0;
  Reading latest_;
  std::vector<std::vector<Time>> whole_laps_;  // by seat
  Time mean_;
  Time slowest_;
  double fixed_ = 0;  // the picoseconds that do not grow with the share
  double change_ = 0;
  double uncertainty_ = 0;
};

inline double relative_change(Time from, Time to) {
  return to == Time() ? 0 : std::abs(ratio(to - from, to));
}

}  // namespace weft::study
