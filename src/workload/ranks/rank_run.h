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
  // Its alarms come back with `id`.
  RankRun(const Layout& layout, Rank rank, Script script, Outlet& outlet, RunId id);

  void start();
  void on_alarm(OperationId id);
  void on_signal(PipeId pipe, Signal signal);
  void on_acknowledged(PipeId pipe);

  RankState state() const { return script_.state(rank_); }

 private:
  struct Communicator {
    OperationId current{};
    std::unique_ptr<CollectiveRun> run;
  };

  void settle();
  void begin(OperationId id, const Operation& operation);
  void advance(Communicator& communicator);

  const Layout& layout_;
  Outlet& outlet_;
  Rank rank_;
  RunId id_;
  ScriptRun script_;
  Mailbox mailbox_;
  std::map<GroupId, Communicator> communicators_;
};

}  // namespace weft::workload
