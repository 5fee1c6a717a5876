// One rank carrying out the operations of a script, by transfers and timers.
#pragma once

#include <map>
#include <memory>

#include "workload/ranks/collective_run.h"
#include "workload/ranks/mailbox.h"
#include "workload/ranks/script_run.h"

namespace weft::workload {

class RankRun {
 public:
  // `id` marks this run's timers, so that the program can route them back to it.
  RankRun(const Layout& layout, Rank rank, Script script, Proxy& proxy, RunId id, bool is_traced);

  void start();
  void on_timer(OperationId id);
  void on_step_end(GroupId group, std::uint32_t thread_block);
  void on_signal(PeerChannelId peer_channel, Signal signal);
  void on_acknowledged(PeerChannelId peer_channel);

  // Of the call that had the last event, which is likely to have the next.
  void prefetch_thread_block(std::uint32_t thread_block, int stage) const {
    if (last_call_ != nullptr && last_call_->second.run)
      last_call_->second.run->prefetch(thread_block, stage);
  }

  RankState state() const { return script_.state(rank_); }

 private:
  struct ActiveCall {
    OperationId current{};
    std::unique_ptr<CollectiveRun> run;
  };

  void run_ready_operations();
  void begin(OperationId id, const Operation& operation);
  void launch(OperationId id, const Call& call);
  void open(const Call& call);
  void finish_if_ended(ActiveCall& active);
  ActiveCall& active_call(GroupId group);

  const Layout& layout_;
  Proxy& proxy_;
  Rank rank_;
  RunId id_;
  ScriptRun script_;
  Mailbox mailbox_;
  std::map<GroupId, ActiveCall> active_calls_;
  std::pair<const GroupId, ActiveCall>* last_call_ = nullptr;  // of those, the one that was asked for last
};

}  // namespace weft::workload
