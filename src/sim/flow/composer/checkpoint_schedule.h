// When a composition writes a training job's checkpoints, and when the job must wait for them.
#pragma once

#include <cstdint>

#include "core/ids.h"
#include "core/units.h"

namespace weft::flow {

class CheckpointSchedule {
 public:
  // `writer` is the job whose steps are the checkpoints.
  CheckpointSchedule(JobId writer, std::int64_t every, bool blocks)
      : writer_(writer), every_(every), blocks_(blocks) {}

  JobId writer() const { return writer_; }
  // Zero or less if one is due.
  std::int64_t steps_until_next(std::int64_t steps_done) const { return begun_ * every_ - steps_done; }

  // For a job between two steps, or after its last. True if a checkpoint is to begin now.
  bool begins(std::int64_t steps_done, bool is_over) {
    if (is_writing_ || is_over || steps_until_next(steps_done) > 0) return false;
    ++begun_;
    return is_writing_ = true;
  }
  // Call it after begins(). True if the job must wait for the checkpoint that is being written.
  bool holds(std::int64_t steps_done, bool is_over, Time now) {
    if (is_writing_ && (blocks_ || is_over || steps_until_next(steps_done) <= 0)) waits_since_ = now;
    return waits_since_ != Time::never();
  }
  // True if the job has been waiting for it.
  bool end(Time now) {
    is_writing_ = false;
    if (waits_since_ == Time::never()) return false;
    waited_ += now - waits_since_;
    waits_since_ = Time::never();
    return true;
  }
  Time waited() const { return waited_; }

 private:
  JobId writer_;
  std::int64_t every_;
  bool blocks_;
  std::int64_t begun_ = 0;
  bool is_writing_ = false;
  Time waits_since_ = Time::never();
  Time waited_;
};

}  // namespace weft::flow
