// One rank's way through its script: which operations may start, and where its time goes. What an operation
// does is up to the owner. It keeps only the operations that have not ended.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "workload/ranks/rank_state.h"

namespace weft::workload {

class ScriptRun {
 public:
  struct Started {
    OperationId id{};
    const Operation* operation = nullptr;  // it lasts until finish()
  };

  explicit ScriptRun(Script script) : script_(std::move(script)) {}

  void start(Time now) { started_at_ = counted_until_ = now; }

  // Starts an operation, if any may start. The owner asks until none does, after every change.
  std::optional<Started> start_next(Time now);
  // A send or a receive has met its other side.
  void meet(OperationId id, Time now);
  void finish(OperationId id, Time now);
  const Operation& operation(OperationId id) const { return live_.at(id).operation; }

  bool has_ended() const { return end_.has_value(); }

  const GpuTime& time_spent() const { return time_spent_; }
  RankState state(Rank rank) const;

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
  struct Calls {
    std::uint64_t read = 0;
    std::uint64_t started = 0;
    OperationId latest{};  // in the script
  };

  void read_batch();
  void connect(OperationId id, Live& live);
  void release(const std::vector<OperationId>& waiting);
  bool try_to_start(OperationId id, Live& live, Time now);
  void count_for(Live& live, std::optional<Purpose> purpose, Time now);
  Purpose purpose_now() const;

  Script script_;
  std::map<OperationId, Live> live_;
  std::set<OperationId> ready_;
  std::map<std::uint32_t, Lane> lanes_;
  std::map<GroupId, Calls> calls_;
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
