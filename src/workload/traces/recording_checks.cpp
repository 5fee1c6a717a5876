// What can be found wrong with a recording without running it.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "core/text/text.h"
#include "workload/traces/recording.h"

namespace weft::workload {
namespace {

// An operation whose dependencies are being followed.
struct Visit {
  std::size_t position = 0;
  std::size_t followed = 0;
};

[[noreturn]] void reject_cycle(const RecordedRank& rank, const std::vector<Visit>& path, std::size_t again) {
  constexpr std::ptrdiff_t kMostNamed = 8;
  const auto first = std::ranges::find(path, again, &Visit::position);
  const std::ptrdiff_t length = path.end() - first;
  std::string text = "there is a dependency cycle: ";
  for (const Visit& visit : std::span(first, first + std::min(length, kMostNamed))) {
    text += in_quotes(rank.operations[visit.position].label);
    text += visit.position == again ? " waits for " : ", which waits for ";
  }
  if (length > kMostNamed) text += fmt::format("{} more, the last of which waits for ", length - kMostNamed);
  const RecordedOperation& start = rank.operations[again];
  throw InputError({rank.file, start.line}, text + in_quotes(start.label));
}

// Depth first, without recursion: a chain may be as long as the trace.
std::vector<std::size_t> dependency_order(const RecordedRank& rank) {
  std::vector<bool> entered(rank.operations.size());
  std::vector<bool> done(entered.size());
  std::vector<std::size_t> order;
  std::vector<Visit> path;
  const auto enter = [&](std::size_t position) {
    if (done[position]) return;
    if (entered[position]) reject_cycle(rank, path, position);
    entered[position] = true;
    path.push_back({position});
  };
  for (std::size_t root = 0; root < entered.size(); ++root) {
    for (enter(root); !path.empty();) {
      const auto [position, next] = path.back();
      ++path.back().followed;
      const Operation& operation = rank.operations[position].operation;
      if (next < operation.after.size()) {
        enter(index_of(operation.after[next]));
      } else if (next - operation.after.size() < operation.after_start.size()) {
        enter(index_of(operation.after_start[next - operation.after.size()]));
      } else {
        done[position] = true;
        order.push_back(position);
        path.pop_back();
      }
    }
  }
  return order;
}

// The messages to one rank that a receive could take. An empty field stands for any.
using Pattern = std::tuple<Rank, std::optional<Rank>, std::optional<std::uint64_t>>;

// Calls `visit` for each pattern that includes all of the given one.
template <class Visitor>
void for_wider_patterns(Rank to, std::optional<Rank> from, std::optional<std::uint64_t> tag, Visitor visit) {
  if (from && tag) visit(Pattern{to, from, tag});
  if (from) visit(Pattern{to, from, std::nullopt});
  if (tag) visit(Pattern{to, std::nullopt, tag});
  visit(Pattern{to, std::nullopt, std::nullopt});
}

template <class Work, class Visitor>
void for_each(const Recording& recording, Visitor visit) {
  for (std::uint32_t rank = 0; rank < recording.ranks.size(); ++rank) {
    for (const RecordedOperation& each : recording.ranks[rank].operations) {
      if (const auto* work = std::get_if<Work>(&each.operation.work)) visit(Rank{rank}, *work, each);
    }
  }
}

}  // namespace

std::vector<std::size_t> sort_by_dependencies(RecordedRank& rank) {
  std::vector<OperationId> new_ids(rank.operations.size());
  std::vector<RecordedOperation> sorted;
  sorted.reserve(new_ids.size());
  std::vector<std::size_t> order = dependency_order(rank);
  for (const std::size_t position : order) {
    new_ids[position] = OperationId{sorted.size()};
    Operation& operation = sorted.emplace_back(std::move(rank.operations[position])).operation;
    for (auto* ids : {&operation.after, &operation.after_start}) {
      for (OperationId& id : *ids) id = new_ids[index_of(id)];
    }
  }
  rank.operations = std::move(sorted);
  return order;
}

// With wildcards this finds most shortages and not all. The run names the rest.
std::uint64_t check_receives(const Recording& recording) {
  std::map<Pattern, std::uint64_t> supply;
  std::uint64_t spare = 0;
  for_each<Send>(recording, [&](Rank rank, const Send& send, const RecordedOperation& /*recorded*/) {
    for_wider_patterns(send.to, rank, send.tag, [&](const Pattern& pattern) { ++supply[pattern]; });
    ++spare;
  });
  for_each<Receive>(recording, [&](Rank rank, const Receive& receive, const RecordedOperation& recorded) {
    for_wider_patterns(rank, receive.from, receive.tag, [&](const Pattern& pattern) {
      if (supply[pattern]-- > 0) return;
      throw InputError(
          {recording.ranks[index_of(rank)].file, recorded.line},
          fmt::format("no send matches rank {}'s receive {}, from {} with {}", index_of(rank),
                      in_quotes(recorded.label),
                      receive.from ? fmt::format("rank {}", index_of(*receive.from)) : "any rank",
                      receive.tag ? fmt::format("tag {}", *receive.tag) : "any tag"));
    });
    --spare;
  });
  return spare;
}

}  // namespace weft::workload
