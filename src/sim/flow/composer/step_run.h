// Runs one step of a job of ranks. It follows the script of each team's leader, and begins a collective or a
// message once all who take part have reached it.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "core/containers/ring.h"
#include "sim/flow/composer/job_run.h"
#include "workload/ranks/matching.h"
#include "workload/ranks/script_run.h"

namespace weft::flow {

class StepRun final : public JobRun {
 public:
  struct Options {
    workload::Pace pace;
    bool traces_ranks = false;
    bool follows_itself = false;  // the step is one collective, which overlaps that of the step before
  };

  StepRun(Sites& sites, Traffic& traffic, JobId job, Time now, Options options);

  Time deadline() const override { return events_.next(); }
  void handle_deadline(Time now) override;
  void handle_sent(const Traffic::Outcome& sent, Time now) override;
  bool has_ended() const override { return teams_ended_ == teams_.size(); }
  Time latest() const override { return latest_; }

  std::uint64_t operations() const { return operations_; }
  // The mean over the ranks of a step that has ended.
  workload::GpuTime gpu_time(Time length) const;
  std::vector<Time> compute_by_rank() const;
  // Those of the leader of the rank's team.
  const std::vector<workload::RankTimeline::Span>& spans_of(workload::Rank rank) const {
    return teams_[team_of_[index_of(rank)]].script.spans();
  }

 private:
  struct RankOperation {
    workload::Rank rank{};
    workload::OperationId operation{};
  };
  struct Message {
    workload::Rank from{};
    std::uint64_t tag = 0;
    std::optional<workload::OperationId> send;     // empty once an eager message has arrived
    std::optional<workload::OperationId> receive;  // empty for an eager message on its way
    Time latest;
    std::optional<workload::OperationId>
        waiting_send;  // an eager one that has arrived, and awaits its receive
  };
  struct Team {
    workload::ScriptRun script;
    Time latest;  // when its foreground might have got this far
    bool is_over = false;
    workload::Matching<Message> matching;
    std::map<workload::Rank, std::uint32_t> pairs;  // by receiver, a position in pairs_
  };
  struct Group {
    std::vector<RankOperation> present;  // in the collective that is next or under way
    std::size_t leaders = 0;             // among its members; zero until it is first used
    Time latest;
  };
  // Messages go one after another.
  struct Pair {
    workload::Rank to{};
    Ring<Message> messages;
    Time acknowledgement;
  };
  struct Event {
    enum class Kind : std::uint8_t { kComputed, kOperationEnds, kCollectiveEnds, kEagerArrives };
    Kind kind{};
    std::uint32_t number = 0;  // a rank, or a group
    workload::OperationId operation{};
    Time doubt;
  };

  Team& team_of(workload::Rank rank) { return teams_[team_of_[index_of(rank)]]; }
  const workload::Operation& operation(RankOperation op) {
    return team_of(op.rank).script.operation(op.operation);
  }
  Time time_for_team(workload::Rank leader, const workload::Compute& compute, Time now);
  void handle(const Event& event, Time now);
  void finish(RankOperation op, Time latest, Time now);
  void run_ready_operations(Time now);
  void begin(RankOperation op, const workload::Operation& operation, Time latest, Time now);
  void join_call(RankOperation op, const workload::Operation& operation, Time latest, Time now);
  void send(RankOperation op, const workload::Send& send, Time latest, Time now);
  void announce(workload::Rank to, Message message, Time now);
  void match(workload::Rank to, Message message, Time now);
  void queue(const Message& message, Time now);
  void begin_next_message(std::uint32_t pair, Time now);

  Sites& sites_;
  Traffic& traffic_;
  const workload::Layout& layout_;
  JobId job_;
  workload::Pace pace_;
  bool follows_itself_;
  std::vector<Team> teams_;
  std::vector<std::uint32_t> team_of_;  // by rank
  std::vector<Time> waits_for_team_;    // by rank: what its team's compute took beyond its own
  // Leaders that may have an operation to start, and when what let it start might have ended.
  std::vector<std::pair<workload::Rank, Time>> runnable_;
  std::size_t teams_ended_ = 0;
  std::vector<Group> groups_;
  std::deque<Pair> pairs_;
  LockstepQueue<Event> events_;
  std::uint64_t operations_ = 0;
  Time latest_;
};

}  // namespace weft::flow
