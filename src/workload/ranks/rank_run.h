// One rank working through its script. It keeps only the operations that have not ended.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "workload/ranks/collective_run.h"
#include "workload/ranks/mailbox.h"
#include "workload/ranks/rank_state.h"

namespace weft::workload {

class RankRun {
 public:
  RankRun(const Layout& layout, Rank rank, Outlet& outlet);

  void start();
  void on_alarm(OperationId id);
  void on_signal(PipeId pipe, Signal signal);
  void on_acknowledged(PipeId pipe);

  RankState state() const;

 private:
  struct Live {
    Operation operation;
    std::uint64_t call_number = 0;      // of a collective, in its group
    std::uint32_t unmet = 0;            // dependencies
    std::optional<Purpose> counts_for;  // empty until it starts
    std::vector<OperationId> on_start;  // those that wait for it
    std::vector<OperationId> on_end;
  };
  struct Lane {
    std::optional<OperationId> holder;
    std::set<OperationId> waiting;
  };
  struct Communicator {
    std::uint64_t calls_read = 0;
    std::uint64_t calls_started = 0;
    OperationId latest{};  // in the script
    OperationId current{};
    std::unique_ptr<CollectiveRun> run;
  };

  void settle();
  void read_batch();
  void connect(OperationId id, Live& live);
  void release(const std::vector<OperationId>& waiting);
  void try_to_start(OperationId id);
  void begin(OperationId id, const Operation& operation);
  void advance(Communicator& communicator);
  void finish(OperationId id);
  void count_for(Live& live, std::optional<Purpose> purpose);

  const Layout& layout_;
  Outlet& outlet_;
  Rank rank_;
  Script script_;
  Mailbox mailbox_;
  std::map<OperationId, Live> live_;
  std::set<OperationId> ready_;
  std::map<std::uint32_t, Lane> lanes_;
  std::map<GroupId, Communicator> communicators_;
  std::uint64_t operations_read_ = 0;
  std::uint64_t in_foreground_ = 0;
  bool exhausted_ = false;
  Time started_at_;
  std::optional<Time> end_;

  std::array<std::uint32_t, kPurposes> under_way_{};
  Time counted_until_;
  GpuTime time_spent_;
};

}  // namespace weft::workload
