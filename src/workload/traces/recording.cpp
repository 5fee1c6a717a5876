#include "workload/traces/recording.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/text/text.h"

namespace weft::workload {
namespace {

// Far above any real buffer, and low enough to be multiplied by a number of ranks.
constexpr Bytes kLargestGathered = Bytes::gib(1 << 20);

class RecordedPlan final : public Plan {
 public:
  RecordedPlan(std::shared_ptr<const Recording> recording, std::vector<std::vector<Rank>> groups,
               Replay replay)
      : recording_(std::move(recording)), groups_(std::move(groups)), replay_(std::move(replay)) {}

  std::uint32_t ranks() const override { return static_cast<std::uint32_t>(recording_->ranks.size()); }
  const std::vector<std::vector<Rank>>& groups() const override { return groups_; }

  Script script(Rank rank) const override {
    std::vector<Operation> batch;
    for (const RecordedOperation& recorded : recording_->ranks[index_of(rank)].operations) {
      batch.push_back(replayed(recorded));
    }
    co_yield batch;
  }

 private:
  Operation replayed(const RecordedOperation& recorded) const {
    Operation operation = recorded.operation;
    operation.label = recorded.label;
    if (auto* compute = std::get_if<Compute>(&operation.work)) {
      compute->duration = replay_.scaled(compute->duration);
      if (recorded.flops > 0) {
        // A TFLOP/s is an operation in a picosecond.
        const double picoseconds = recorded.flops / replay_.gpu_tflops.value();
        compute->duration = Time::ps(1).scaled(std::min(picoseconds, ratio(Time::never(), Time::ps(1))));
      }
    } else if (auto* send = std::get_if<Send>(&operation.work)) {
      send->eager = send->eager || send->size <= replay_.eager_limit;
    } else if (auto* call = std::get_if<Call>(&operation.work);
               call != nullptr && call->collective.kind == CollectiveKind::kAllGather) {
      const std::int64_t members = std::ssize(groups_[index_of(call->group)]);
      if (call->collective.size > kLargestGathered / members) {
        throw InputError(fmt::format("the all-gather {} gathers more than 1PiB", in_quotes(recorded.label)));
      }
      call->collective.size = call->collective.size * members;
    }
    return operation;
  }

  std::shared_ptr<const Recording> recording_;
  std::vector<std::vector<Rank>> groups_;
  Replay replay_;
};

class RecordedTrace final : public Trace {
 public:
  explicit RecordedTrace(Recording recording)
      : recording_(std::move(recording)), callers_(recording_.groups.size()) {
    for (std::uint32_t rank = 0; rank < recording_.ranks.size(); ++rank) summarize_rank(Rank{rank});
  }

  std::optional<std::uint32_t> ranks() const override {
    return static_cast<std::uint32_t>(recording_.ranks.size());
  }

  std::vector<Fact> summary() const override {
    std::vector<Fact> facts{{"Ranks", grouped(recording_.ranks.size())},
                            {"Operations", grouped(operations_)},
                            {"Traffic", traffic_.text() + ", over all ranks"},
                            {"Compute", fmt::format("{:.6g} s on the busiest rank", most_compute_seconds_)}};
    const auto unused = std::ranges::count(callers_, std::vector<Rank>());
    if (unused < std::ssize(callers_)) {
      facts.push_back({"Groups", grouped(callers_.size() - static_cast<std::size_t>(unused))});
    }
    if (const std::string cause = why_cannot_run({}); !cause.empty())
      facts.push_back({"Cannot run yet", cause});
    return facts;
  }

  Uses uses() const override { return uses_; }

  std::vector<std::string> notes(const Replay& replay) const override {
    std::vector<std::string> notes;
    std::vector<std::string> undefined;
    for (std::size_t group = 0; group < callers_.size(); ++group) {
      const std::string& name = recording_.groups[group].name;
      const std::vector<Rank>& members = members_of(group, replay);
      if (&members == &callers_[group] && !members.empty()) {
        undefined.push_back(name);
      } else if (name == "0" && !callers_[group].empty() && members.size() < recording_.ranks.size()) {
        notes.push_back(fmt::format("Group \"0\" has {}, as defined, where ASTRA-sim would give it all.",
                                    counted(members.size(), "rank")));
      }
    }
    if (!undefined.empty()) {
      notes.push_back(
          fmt::format("The trace does not define {}, such as {}. Each is taken to be the ranks "
                      "that call it; a job's `groups` file would define them.",
                      counted(undefined.size(), "group"), in_quotes(undefined.front())));
    }
    return notes;
  }

  std::shared_ptr<const Plan> plan(std::uint32_t gpus, const Replay& replay) const override {
    if (const std::string cause = why_cannot_run(replay); !cause.empty()) throw InputError(cause);
    if (gpus != recording_.ranks.size()) {
      throw InputError(fmt::format("the trace has {}, but the job has {}",
                                   counted(recording_.ranks.size(), "rank"), counted(gpus, "GPU")));
    }
    std::vector<std::vector<Rank>> groups;
    groups.reserve(callers_.size());
    for (std::size_t group = 0; group < callers_.size(); ++group) {
      groups.push_back(callers_[group].empty() ? std::vector{Rank{0}} : checked_members(group, replay));
    }
    return std::make_shared<RecordedPlan>(std::shared_ptr<const Recording>(shared_from_this(), &recording_),
                                          std::move(groups), replay);
  }

 private:
  void summarize_rank(Rank rank) {
    double compute_seconds = 0;
    for (const RecordedOperation& recorded : recording_.ranks[index_of(rank)].operations) {
      ++operations_;
      uses_.gpu_tflops = uses_.gpu_tflops || recorded.flops > 0;
      const auto& work = recorded.operation.work;
      if (const auto* compute = std::get_if<Compute>(&work))
        compute_seconds += compute->duration.in_seconds();
      if (const auto* send = std::get_if<Send>(&work)) {
        traffic_.add("send", send->size);
        uses_.eager_limit = uses_.eager_limit || !send->eager;
      }
      const auto* call = std::get_if<Call>(&work);
      if (call == nullptr) continue;
      uses_.groups = true;
      traffic_.add(name_of(call->collective.kind), call->collective.size);
      std::vector<Rank>& callers = callers_[index_of(call->group)];
      if (callers.empty() || callers.back() != rank) callers.push_back(rank);
    }
    most_compute_seconds_ = std::max(most_compute_seconds_, compute_seconds);
  }

  std::string why_cannot_run(const Replay& replay) const {
    if (recording_.ranks.size() == 1 && std::ranges::count(callers_, std::vector{Rank{0}}) > 0) {
      return "the trace has collectives and only one rank: the other ranks' files are missing";
    }
    if (uses_.gpu_tflops && !replay.gpu_tflops) {
      return "the trace gives compute as a number of operations: set the job's gpu_tflops";
    }
    return "";
  }

  const std::vector<Rank>& members_of(std::size_t group, const Replay& replay) const {
    const RecordedGroup& own = recording_.groups[group];
    if (const auto given = replay.groups.find(own.name);
        given != replay.groups.end() && !given->second.empty()) {
      return given->second;
    }
    return own.ranks.empty() ? callers_[group] : own.ranks;
  }

  std::vector<Rank> checked_members(std::size_t group, const Replay& replay) const {
    const std::string name = in_quotes(recording_.groups[group].name);
    std::vector<Rank> sorted = members_of(group, replay);
    std::ranges::sort(sorted);
    if (index_of(sorted.back()) >= recording_.ranks.size()) {
      throw InputError(fmt::format("group {} has rank {}, but rank files are missing: there are only {}",
                                   name, index_of(sorted.back()), recording_.ranks.size()));
    }
    for (const Rank caller : callers_[group]) {
      if (std::ranges::binary_search(sorted, caller)) continue;
      throw InputError(
          fmt::format("rank {} calls a collective of group {}, which it is not in", index_of(caller), name));
    }
    return members_of(group, replay);
  }

  Recording recording_;
  std::vector<std::vector<Rank>> callers_;  // by group
  TrafficSummary traffic_;
  std::uint64_t operations_ = 0;
  double most_compute_seconds_ = 0;
  Uses uses_;
};

}  // namespace

std::shared_ptr<const Trace> make_trace(Recording recording) {
  return std::make_shared<RecordedTrace>(std::move(recording));
}

}  // namespace weft::workload
