// Builds the timeline of a sampled result. Each amount of payload is spread evenly over its span of time.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "sim/result/result.h"

namespace weft::flow {

class PayloadCurve {
 public:
  // The step doubles until `most_steps` of them, an even number, cover all.
  PayloadCurve(std::size_t jobs, Time step, std::size_t most_steps)
      : step_(step), most_steps_(most_steps), bytes_(jobs) {}

  void add(JobId job, Time from, Time to, double bytes) {
    if (to <= from) return;
    cover(to);
    std::vector<double>& steps = bytes_[index_of(job)];
    steps.resize(std::max(steps.size(), steps_until(to)));
    for (Time at = from; at < to;) {
      const Time end = std::min(step_ * (at / step_ + 1), to);
      steps[static_cast<std::size_t>(at / step_)] += bytes * ratio(end - at, to - from);
      at = end;
    }
  }

  sim::Timeline timeline(Time end) {
    cover(end);
    sim::Timeline result{step_};
    for (std::vector<double>& steps : bytes_) {
      steps.resize(steps_until(end));
      std::vector<Bytes>& delivered = result.delivered.emplace_back();
      for (const double bytes : steps) delivered.emplace_back(std::llround(bytes));
    }
    return result;
  }

 private:
  std::size_t steps_until(Time end) const {
    return static_cast<std::size_t>(divide_up(end.in_ps(), step_.in_ps()));
  }

  void cover(Time end) {
    for (; steps_until(end) > most_steps_; step_ = step_ * 2) {
      for (std::vector<double>& steps : bytes_) {
        steps.resize(steps.size() + steps.size() % 2);
        for (std::size_t index = 0; index < steps.size() / 2; ++index)
          steps[index] = steps[index * 2] + steps[index * 2 + 1];
        steps.resize(steps.size() / 2);
      }
    }
  }

  Time step_;
  std::size_t most_steps_;
  std::vector<std::vector<double>> bytes_;  // by job, then by step
};

}  // namespace weft::flow
