// Matches the messages that reach one rank with its receives, by MPI's rules: each takes the oldest that
// fits.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "workload/ranks/plan.h"

namespace weft::workload {

// Whether the receive would take a message with this sender and tag.
inline bool accepts(const Receive& receive, Rank from, std::uint64_t tag) {
  return receive.from.value_or(from) == from && receive.tag.value_or(tag) == tag;
}

// A Message has a `from` and a `tag`. What finds no match is kept until one comes.
template <class Message>
class Matching {
 public:
  std::optional<Message> post(OperationId operation, const Receive& receive) {
    const Pattern pattern{receive.from, receive.tag};
    const auto oldest = fitting_.lower_bound({pattern, 0});
    if (oldest == fitting_.end() || oldest->first != pattern) {
      posted_.emplace(Entry{pattern, age_++}, operation);
      return std::nullopt;
    }
    const auto taken = unexpected_.extract(oldest->second);
    for (const Pattern& each : patterns_of(taken.mapped())) fitting_.erase({each, taken.key()});
    return taken.mapped();
  }

  std::optional<OperationId> arrive(const Message& message) {
    auto oldest = posted_.end();
    for (const Pattern& pattern : patterns_of(message)) {
      const auto found = posted_.lower_bound({pattern, 0});
      if (found == posted_.end() || found->first.first != pattern) continue;
      if (oldest == posted_.end() || found->first.second < oldest->first.second) oldest = found;
    }
    if (oldest != posted_.end()) return posted_.extract(oldest).mapped();
    for (const Pattern& pattern : patterns_of(message)) fitting_.emplace(pattern, age_);
    unexpected_.emplace(age_++, message);
    return std::nullopt;
  }

 private:
  // What a receive asks for. Both sides are sorted by it and then by age, so neither is ever searched
  // through.
  using Pattern = std::pair<std::optional<Rank>, std::optional<std::uint64_t>>;
  using Entry = std::pair<Pattern, std::uint64_t>;

  static std::array<Pattern, 4> patterns_of(const Message& message) {
    return {{{message.from, message.tag}, {message.from, {}}, {{}, message.tag}, {}}};
  }

  std::map<Entry, OperationId> posted_;
  std::map<std::uint64_t, Message> unexpected_;  // by age
  std::set<Entry> fitting_;                      // each of those under the four patterns that take it
  std::uint64_t age_ = 0;
};

}  // namespace weft::workload
