#include "workload/ranks/hang.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/text/quantity_text.h"
#include "core/text/text.h"
#include "workload/ranks/collective_order.h"
#include "workload/ranks/mailbox.h"

namespace weft::workload {
namespace {

struct Place {
  Rank rank{};
  OperationId operation{};
  auto operator<=>(const Place&) const = default;
};

struct Wording {
  std::uint32_t ranks_per_script;

  // As the trace numbers it.
  std::uint32_t number_of(Rank rank) const { return index_of(rank) / ranks_per_script; }

  std::string operator()(const Compute& compute) const {
    return fmt::format("compute for {}", to_text(compute.duration));
  }
  std::string operator()(const WriteCheckpoint& /*write*/) const { return "checkpoint"; }
  std::string operator()(const Call& call) const { return describe(call.collective); }
  std::string operator()(const Send& send) const {
    return fmt::format("send of {} to rank {} with tag {}", to_text(send.size), number_of(send.to), send.tag);
  }
  std::string operator()(const Receive& receive) const {
    return fmt::format("receive from {} with {}",
                       receive.from ? fmt::format("rank {}", number_of(*receive.from)) : "any rank",
                       receive.tag ? fmt::format("tag {}", *receive.tag) : "any tag");
  }
};

class Search {
 public:
  Search(const Layout& layout, std::span<const RankState> runs) : layout_(layout), runs_(runs) {}

  std::string from(Place start) {
    std::vector<Place> chain;
    for (Wait wait{start}; wait.on;) {
      const Place place = *wait.on;
      if (!seen_.insert(place).second) {
        const auto first = std::ranges::find(chain, place);
        return first == chain.end() ? "" : describe_cycle({first, chain.end()});
      }
      chain.push_back(place);
      wait = cause(place);
      if (!wait.unmatched) continue;
      const bool sends = std::holds_alternative<Send>(live(place).work);
      return fmt::format("No {} matches {}.", sends ? "receive" : "send", name(place));
    }
    return "";
  }

 private:
  struct Wait {
    std::optional<Place> on;
    bool unmatched = false;
  };

  const RankState& run(Rank rank) const { return runs_[index_of(rank)]; }
  const Pending& live(Place place) const { return run(place.rank).pending.at(place.operation); }

  template <class Test>
  std::optional<Place> oldest(Rank rank, Test passes) const {
    for (const auto& [id, each] : run(rank).pending) {
      if (passes(each)) return Place{rank, id};
    }
    return std::nullopt;
  }

  // What keeps a rank from the rest of its script.
  std::optional<Place> gate(Rank rank) const {
    if (!run(rank).has_more_batches) return std::nullopt;
    return oldest(rank, [](const Pending& each) { return !each.background; });
  }

  Wait cause(Place place) const {
    const Pending& waiting = live(place);
    if (!waiting.counts_for) return {before_start(place.rank, waiting)};
    if (const auto* call = std::get_if<Call>(&waiting.work))
      return {missing_member(*call, waiting.call_number)};
    if (waiting.counts_for != Purpose::kIdle || std::holds_alternative<Compute>(waiting.work)) return {};
    return other_side(place.rank, waiting);
  }

  std::optional<Place> before_start(Rank rank, const Pending& operation) const {
    const auto& others = run(rank).pending;
    for (const OperationId id : operation.after) {
      if (others.contains(id)) return Place{rank, id};
    }
    for (const OperationId id : operation.after_start) {
      if (others.contains(id) && !others.at(id).counts_for) return Place{rank, id};
    }
    return Place{rank, operation.lane_holder.value()};
  }

  std::optional<Place> missing_member(const Call& call, std::uint64_t number) const {
    for (const Rank rank : layout_.plan().groups()[index_of(call.group)]) {
      const auto started = run(rank).calls_started.find(call.group);
      if (started != run(rank).calls_started.end() && started->second > number) continue;
      const auto place = oldest(rank, [&](const Pending& each) {
        const auto* other = std::get_if<Call>(&each.work);
        return other != nullptr && other->group == call.group;
      });
      return place ? place : gate(rank);
    }
    return std::nullopt;
  }

  bool are_pair(const Pending& sending, Rank sender, const Pending& receiving, Rank receiver) const {
    const auto* send = std::get_if<Send>(&sending.work);
    const auto* receive = std::get_if<Receive>(&receiving.work);
    return send != nullptr && receive != nullptr && layout_.owner_of(send->to) == receiver &&
           accepts(*receive, sender, send->tag);
  }

  Wait other_side(Rank rank, const Pending& operation) const {
    const auto* send = std::get_if<Send>(&operation.work);
    const std::optional<Rank> peer = send != nullptr ? send->to : std::get<Receive>(operation.work).from;
    const std::uint32_t first = peer ? index_of(layout_.owner_of(*peer)) : 0;
    const std::uint32_t end = peer ? first + 1 : layout_.plan().ranks();
    std::optional<Place> candidate;
    for (std::uint32_t index = first; index < end; ++index) {
      const Rank other{index};
      const auto place = oldest(other, [&](const Pending& each) {
        return are_pair(operation, rank, each, other) || are_pair(each, other, operation, rank);
      });
      // If the matching operation has started too, both wait only for the network.
      if (place && live(*place).counts_for) return {};
      if (!candidate) candidate = place ? place : gate(other);
    }
    return {candidate, !candidate};
  }

  std::string name(Place place) const {
    const Pending& operation = live(place);
    const std::string label = operation.label.empty() ? fmt::format("operation {}", index_of(place.operation))
                                                      : in_quotes(operation.label);
    const Wording wording{layout_.plan().ranks_per_script()};
    return fmt::format("rank {}'s {} ({})", wording.number_of(place.rank), label,
                       std::visit(wording, operation.work));
  }

  std::string describe_cycle(std::span<const Place> cycle) const {
    constexpr std::size_t kMostNamed = 6;
    std::string text = "There is a dependency cycle: " + name(cycle.front());
    for (std::size_t index = 1; index < std::min(cycle.size(), kMostNamed); ++index) {
      text.append(index == 1 ? " waits for " : ", which waits for ").append(name(cycle[index]));
    }
    if (cycle.size() == 1) return text + " waits for itself.";
    if (cycle.size() <= kMostNamed) return text + ", which waits for the first.";
    return fmt::format("{}, and so on through {} more to the first.", text, cycle.size() - kMostNamed);
  }

  const Layout& layout_;
  std::span<const RankState> runs_;
  std::set<Place> seen_;
};

}  // namespace

std::string diagnose_hang(const Layout& layout, std::span<const RankState> runs) {
  Search search(layout, runs);
  for (const RankState& run : runs) {
    if (run.pending.empty()) continue;
    std::string found = search.from({run.rank, run.pending.begin()->first});
    if (!found.empty()) return found;
  }
  return "";
}

}  // namespace weft::workload
