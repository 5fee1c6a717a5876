// Tracks one rank's progress through its script: which operations may start, and where its time goes. The
// caller carries the operations out. Only batches that have not ended are kept, each in two blocks of memory,
// as a step of a large job has millions of operations.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <queue>
#include <set>
#include <utility>
#include <vector>

#include "workload/ranks/rank_state.h"

namespace weft::workload {

class ScriptRun {
 public:
  struct Started {
    OperationId id{};
    const Operation* operation = nullptr;  // without its dependencies; valid until finish()
  };

  ScriptRun(Script script, bool is_traced) : script_(std::move(script)), is_traced_(is_traced) {}

  void start(Time now) { started_at_ = counted_until_ = now; }

  // Starts an operation, if any may start. After every change, call this until it returns nothing.
  std::optional<Started> start_next(Time now);
  // A send has been matched with a receive, or a receive with a send.
  void mark_matched(OperationId id, Time now);
  // A send's data has arrived, and only its receive is missing.
  void mark_waiting(OperationId id, Time now) { count_for(*find(id), Purpose::kIdle, now); }
  void finish(OperationId id, Time now);
  // For how long a computation has had a collective under way beside it. Only the first call counts any.
  Time take_overlap(OperationId id, Time now);
  const Operation& operation(OperationId id) const { return find(id)->operation; }

  // Fetches what finish() will read, in stages from 0.
  static constexpr std::size_t kPrefetchStages = 3;
  void prefetch_for(OperationId id, std::size_t stage) const;

  bool has_ended() const { return end_.has_value(); }

  const GpuTime& time_spent() const { return time_spent_; }
  const std::vector<RankTimeline::Span>& spans() const { return spans_; }
  RankState state(Rank rank) const;

 private:
  // One dependency, in the list of the operation that is waited for.
  struct Wait {
    OperationId waiter{};
    OperationId awaited{};
    bool is_for_start = false;
    const Wait* next = nullptr;
  };
  struct Live {
    Operation operation;
    std::uint64_t call_number = 0;      // of a collective, in its group
    std::uint32_t unmet = 0;            // dependencies
    std::optional<Purpose> counts_for;  // empty until it starts
    bool has_ended = false;
    bool overlap_is_taken = false;
    Time since;         // its start, or that of its transfer
    Time calls_before;  // time_with_calls_ at its start
    const Wait* on_start = nullptr;
    const Wait* on_end = nullptr;
  };
  struct Batch {
    OperationId first{};
    std::size_t left = 0;
    std::vector<Live> operations;
    std::vector<Wait> waits;  // of these operations; never reallocated, as they point to each other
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
  void connect(OperationId id, const Operation& operation, Batch& batch);
  // Null if the operation has ended.
  const Live* find(OperationId id) const;
  Live* find(OperationId id) { return const_cast<Live*>(std::as_const(*this).find(id)); }
  void release(const Wait* waits);
  bool try_to_start(OperationId id, Live& live, Time now);
  void count_for(Live& live, std::optional<Purpose> purpose, Time now);
  void count_until(Time now);
  Purpose purpose_now() const;
  void trace(const Live& live, Time now);

  Script script_;
  bool is_traced_;
  std::vector<Batch> batches_;  // in order
  std::priority_queue<OperationId, std::vector<OperationId>, std::greater<>> ready_;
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
  std::uint32_t calls_under_way_ = 0;
  Time time_with_calls_;
  std::vector<RankTimeline::Span> spans_;
};

}  // namespace weft::workload
