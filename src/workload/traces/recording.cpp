#include "workload/traces/recording.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/text/text.h"
#include "workload/traces/recorded_plan.h"

namespace weft::workload {
namespace {

class RecordedTrace final : public Trace {
 public:
  explicit RecordedTrace(Recording recording)
      : recording_(std::move(recording)), callers_(recording_.groups.size()) {
    for (std::uint32_t rank = 0; rank < recording_.ranks.size(); ++rank) summarize_rank(Rank{rank});
    for (const RecordedGroup& group : recording_.groups) {
      uses_.dimensions = uses_.dimensions || !group.dimensions.empty();
      needs_dimensions_ = needs_dimensions_ || std::ranges::count(group.dimensions, false) > 0;
    }
  }

  std::optional<std::uint32_t> ranks() const override {
    if (recording_.stands_for_all) return std::nullopt;
    return static_cast<std::uint32_t>(recording_.ranks.size()) * recording_.nics;
  }
  std::optional<std::uint32_t> gpus_per_server() const override {
    return recording_.nics > 1 ? std::optional(recording_.nics) : std::nullopt;
  }

  std::vector<Fact> summary() const override {
    std::vector<Fact> facts{
        {"Ranks", grouped(recording_.ranks.size()) +
                      (recording_.nics > 1 ? fmt::format(", each with {} NICs", recording_.nics) : "")},
        {"Operations", grouped(operations_)},
        {"Traffic", traffic_.text() + ", over all ranks"},
        {"Compute", fmt::format("{:.6g} s on the busiest rank", most_compute_seconds_)}};
    const auto unused = std::ranges::count(callers_, std::vector<Rank>());
    if (unused < std::ssize(callers_)) {
      facts.push_back({"Groups", grouped(callers_.size() - static_cast<std::size_t>(unused))});
    }
    return facts;
  }

  Uses uses() const override { return uses_; }

  std::vector<std::string> notes(const Replay& replay) const override {
    std::vector<std::string> notes = recording_.notes;
    if (recording_.stands_for_all) {
      notes.emplace_back("The trace has one rank, and all ranks of the job do as it does.");
      return notes;
    }
    std::vector<std::string> undefined;
    for (std::size_t group = 0; group < callers_.size(); ++group) {
      if (!recording_.groups[group].dimensions.empty()) continue;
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
    check_size(gpus, replay);
    std::vector<std::vector<Rank>> members(callers_.size());
    for (std::size_t group = 0; group < callers_.size(); ++group) {
      if (callers_[group].empty() || !recording_.groups[group].dimensions.empty()) continue;
      if (!recording_.stands_for_all) members[group] = checked_members(group, replay);
      for (std::uint32_t rank = 0; recording_.stands_for_all && rank < gpus; ++rank)
        members[group].push_back(Rank{rank});
    }
    return plan_recording({shared_from_this(), &recording_}, gpus, members, replay);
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

  void check_size(std::uint32_t gpus, const Replay& replay) const {
    if (gpus == 1 && recording_.ranks.size() == 1 && uses_.groups)
      throw InputError("the trace has collectives and only one rank: the other ranks' files are missing");
    if (gpus != ranks().value_or(gpus)) {
      throw InputError(fmt::format(
          "the trace has {}{}, but the job has {}", counted(recording_.ranks.size(), "rank"),
          recording_.nics > 1 ? fmt::format(" of {} NICs, each with its GPU", recording_.nics) : "",
          counted(gpus, "GPU")));
    }
    if (recording_.stands_for_all && static_cast<double>(operations_) * gpus > kMostOperations)
      throw InputError(
          fmt::format("its {} would have more than {:g} operations", counted(gpus, "rank"), kMostOperations));
    if (needs_dimensions_ && replay.dimensions.empty()) {
      throw InputError(
          "its collectives involve only some dimensions of ASTRA-sim's network, which the trace does not "
          "hold: "
          "set the job's dimensions to the npus_count that it was made for, as in --set "
          "job.0.dimensions=8,4");
    }
    if (uses_.dimensions) replay.check_dimensions(gpus);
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
  bool needs_dimensions_ = false;
};

}  // namespace

std::shared_ptr<const Trace> make_trace(Recording recording) {
  return std::make_shared<RecordedTrace>(std::move(recording));
}

}  // namespace weft::workload
