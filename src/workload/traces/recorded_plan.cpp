#include "workload/traces/recorded_plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/text/text.h"
#include "workload/traces/call_order.h"

namespace weft::workload {
namespace {

// Far above any real buffer, and low enough to be multiplied by a number of ranks.
constexpr Bytes kLargestGathered = Bytes::gib(1 << 20);

// The lowest of the ranks that differ from this one only in the involved dimensions.
std::uint32_t first_along(std::uint32_t rank, const std::vector<bool>& involved,
                          const std::vector<std::uint32_t>& sizes) {
  std::uint32_t first = rank;
  std::uint32_t stride = 1;
  for (std::size_t dimension = 0; dimension < std::min(sizes.size(), involved.size()); ++dimension) {
    if (involved[dimension]) first -= rank / stride % sizes[dimension] * stride;
    stride *= sizes[dimension];
  }
  return first;
}

class RecordedPlan final : public Plan {
 public:
  RecordedPlan(std::shared_ptr<const Recording> recording, std::uint32_t ranks,
               const std::vector<std::vector<Rank>>& members, Replay replay)
      : recording_(std::move(recording)),
        ranks_(ranks),
        replay_(std::move(replay)),
        group_ids_(members.size()) {
    for (std::size_t group = 0; group < members.size(); ++group) {
      if (!recording_->groups[group].dimensions.empty()) {
        add_groups_along(recording_->groups[group].dimensions, group_ids_[group]);
      } else if (!members[group].empty()) {
        group_ids_[group] = {GroupId{static_cast<std::uint32_t>(groups_.size())}};
        groups_.push_back(members[group]);
      }
    }
    if (groups_.empty() || recording_->stands_for_all) return;
    std::vector<std::vector<Operation>> operations(ranks_);
    for (std::uint32_t rank = 0; rank < ranks_; ++rank) operations[rank] = operations_of(Rank{rank});
    orders_ = order_of_readiness(operations, groups_);
  }

  std::uint32_t ranks() const override { return ranks_; }
  std::uint32_t ranks_per_script() const override { return recording_->nics; }
  const std::vector<std::vector<Rank>>& groups() const override { return groups_; }

  Script script(Rank rank) const override {
    std::vector<Operation> batch = operations_of(rank);
    if (!orders_.empty()) put_calls_in_order(batch, orders_);
    co_yield batch;
  }

 private:
  void add_groups_along(const std::vector<bool>& involved, std::vector<GroupId>& by_rank) {
    const std::vector<std::uint32_t> sizes =
        replay_.dimensions.empty() ? std::vector{ranks_} : replay_.dimensions;
    for (std::uint32_t rank = 0; rank < ranks_; ++rank) {
      const std::uint32_t first = first_along(rank, involved, sizes);
      by_rank.push_back(first == rank ? GroupId{static_cast<std::uint32_t>(groups_.size())} : by_rank[first]);
      if (first == rank) groups_.emplace_back();
      groups_[index_of(by_rank.back())].push_back(Rank{rank});
    }
  }

  std::vector<Operation> operations_of(Rank rank) const {
    std::vector<Operation> operations;
    if (index_of(rank) % recording_->nics != 0) return operations;
    const std::size_t own = recording_->stands_for_all ? 0 : index_of(rank) / recording_->nics;
    const std::vector<RecordedOperation>& recorded = recording_->ranks[own].operations;
    operations.reserve(recorded.size());
    for (const RecordedOperation& each : recorded) {
      Operation& operation = operations.emplace_back(each.operation);
      operation.label = each.label;
      std::visit([&](auto& work) { adapt(work, each, rank); }, operation.work);
      std::erase_if(operation.after, [&](OperationId other) {
        if (!ends_at_once(recorded[index_of(other)].operation)) return false;
        operation.after_start.push_back(other);
        return true;
      });
    }
    return operations;
  }

  // As in LogGOPSim, every message of a GOAL schedule leaves at once. A small send is then over for its rank,
  // and a large one when it has been received.
  bool ends_at_once(const Operation& recorded) const {
    const auto* send = std::get_if<Send>(&recorded.work);
    return send != nullptr && !send->eager && send->size <= replay_.eager_limit;
  }

  void adapt(Send& send, const RecordedOperation& recorded, Rank /*rank*/) const {
    send.awaits_receive = !send.eager && !ends_at_once(recorded.operation);
    send.eager = true;
    send.to = Rank{index_of(send.to) * recording_->nics + recorded.nic};
  }

  void adapt(Receive& receive, const RecordedOperation& /*recorded*/, Rank /*rank*/) const {
    if (receive.from) receive.from = Rank{index_of(*receive.from) * recording_->nics};
  }

  void adapt(Compute& compute, const RecordedOperation& recorded, Rank /*rank*/) const {
    compute.duration = replay_.scaled(compute.duration);
    if (recorded.flops <= 0) return;
    // A TFLOP/s is an operation in a picosecond.
    const double picoseconds = recorded.flops / replay_.gpu_tflops.value();
    compute.duration = Time::ps(1).scaled(std::min(picoseconds, ratio(Time::never(), Time::ps(1))));
  }

  void adapt(Call& call, const RecordedOperation& recorded, Rank rank) const {
    const std::vector<GroupId>& ids = group_ids_[index_of(call.group)];
    call.group = ids[ids.size() == 1 ? 0 : index_of(rank)];
    if (call.collective.kind != CollectiveKind::kAllGather) return;
    const std::int64_t members = std::ssize(groups_[index_of(call.group)]);
    if (call.collective.size > kLargestGathered / members)
      throw InputError(fmt::format("the all-gather {} gathers more than 1PiB", in_quotes(recorded.label)));
    call.collective.size = call.collective.size * members;
  }

  static void adapt(WriteCheckpoint& /*write*/, const RecordedOperation& /*recorded*/, Rank /*rank*/) {}

  std::shared_ptr<const Recording> recording_;
  std::uint32_t ranks_;
  Replay replay_;
  std::vector<std::vector<GroupId>> group_ids_;  // by recorded group: one for all ranks, or one for each
  std::vector<std::vector<Rank>> groups_;
  std::vector<CallOrder> orders_;
};

}  // namespace

std::shared_ptr<const Plan> plan_recording(std::shared_ptr<const Recording> recording, std::uint32_t ranks,
                                           const std::vector<std::vector<Rank>>& members,
                                           const Replay& replay) {
  return std::make_shared<RecordedPlan>(std::move(recording), ranks, members, replay);
}

}  // namespace weft::workload
