#include "sim/flow/composer/job_progress.h"

#include <algorithm>
#include <cmath>

namespace weft::flow {

void JobProgress::add(const Stretch& stretch, const workload::GpuTime& each) {
  steps_done_ += stretch.steps;
  for (std::size_t purpose = 0; purpose < workload::kPurposes; ++purpose)
    gpu_time_.by_purpose.at(purpose) += each.by_purpose.at(purpose) * stretch.steps;
  if (stretches_.empty() || stretches_.back().kind != stretch.kind) return stretches_.push_back(stretch);
  stretches_.back().end = stretch.end;
  stretches_.back().steps += stretch.steps;
}

// The steps that ended after `moment`.
std::int64_t JobProgress::steps_since(Time moment) const {
  std::int64_t steps = 0;
  for (const Stretch& stretch : stretches_) {
    if (stretch.end <= moment || stretch.kind == Stretch::Kind::kRestart) continue;
    const double share = ratio(stretch.end - std::max(stretch.start, moment), stretch.end - stretch.start);
    steps += static_cast<std::int64_t>(std::ceil(share * static_cast<double>(stretch.steps)));
  }
  return steps;
}

void JobProgress::restart(Time failed_at, Time resumes, Time checkpoint_every) {
  // A step that never ends writes no checkpoint.
  const Time last_end = stretches_.empty() ? running_since_ : stretches_.back().end;
  const std::int64_t lost = steps_since(last_end - (last_end - running_since_) % checkpoint_every);
  for (Time& part : gpu_time_.by_purpose) {
    if (lost > 0) part = part / steps_done_ * (steps_done_ - lost);
  }
  steps_done_ -= lost;
  stretches_.push_back({Stretch::Kind::kOnset, last_end, failed_at, 0});
  stretches_.push_back({Stretch::Kind::kRestart, failed_at, resumes, -lost});
  ++restarts_;
  running_since_ = resumes;
}

}  // namespace weft::flow
