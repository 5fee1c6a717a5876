// Runs one step of one job, operation by operation and without packets. It follows every rank's script, and
// hands out a collective or a message once all who take part have reached it. The caller decides how long
// that takes.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "sim/study/sampled/phases/comm_table.h"
#include "sim/study/sampled/phases/event_queue.h"
#include "workload/ranks/script_run.h"

namespace weft::study {

class StepRun {
 public:
  struct Ready {
    CommId comm{};
    workload::Collective collective;  // of a message, only the size counts
    workload::Purpose purpose{};
  };

  StepRun(const workload::Layout& layout, JobId job, const CommTable& comms, Time now);

  // When the next computation ends.
  Time deadline() const { return computations_.next(); }
  void handle_deadline(Time now);
  // A communicator has one operation at a time.
  std::optional<Ready> poll_ready();
  void handle_end(CommId comm, Time now);

  bool has_ended() const { return ranks_ended_ == ranks_.size(); }
  std::uint64_t operations() const { return operations_; }
  // The mean over the ranks of a step that has ended.
  workload::GpuTime gpu_time(Time length) const;

 private:
  struct RankOperation {
    workload::Rank rank{};
    workload::OperationId operation{};
  };
  // The operations that wait or run on one communicator.
  struct CommState {
    std::vector<RankOperation> present;  // in the operation that is next or under way
    // Only for a sender and a receiver.
    std::vector<RankOperation> sends;
    std::vector<RankOperation> receives;
    std::vector<std::pair<RankOperation, RankOperation>> matched;
  };

  const workload::Operation& operation(RankOperation op) const;
  void finish(RankOperation op, Time now);
  void run_ready_operations(Time now);
  void begin(RankOperation op, Time now);
  void join_call(RankOperation op, const workload::Call& call, Time now);
  void post(RankOperation op, const workload::Communicator& communicator, Time now);
  void start_next_message(CommId comm, CommState& state);

  const workload::Layout& layout_;
  JobId job_;
  const CommTable& comms_;
  std::vector<workload::ScriptRun> ranks_;
  std::vector<workload::Rank> runnable_;  // ranks that may have an operation to start
  std::vector<bool> is_over_;             // by rank
  std::size_t ranks_ended_ = 0;
  std::vector<CommState> states_;  // by communicator
  EventQueue<RankOperation> computations_;
  std::deque<Ready> ready_;
  std::uint64_t operations_ = 0;
};

}  // namespace weft::study
