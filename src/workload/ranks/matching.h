// Matches the messages that reach one rank with its receives, by MPI's rules: each takes the oldest that
// fits.
#pragma once

#include <algorithm>
#include <list>
#include <optional>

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
    const auto found = std::ranges::find_if(
        unexpected_, [&](const Message& each) { return accepts(receive, each.from, each.tag); });
    if (found == unexpected_.end()) {
      posted_.push_back({operation, receive});
      return std::nullopt;
    }
    const Message message = *found;
    unexpected_.erase(found);
    return message;
  }

  std::optional<OperationId> arrive(const Message& message) {
    const auto found = std::ranges::find_if(
        posted_, [&](const Posted& each) { return accepts(each.receive, message.from, message.tag); });
    if (found == posted_.end()) {
      unexpected_.push_back(message);
      return std::nullopt;
    }
    const OperationId operation = found->operation;
    posted_.erase(found);
    return operation;
  }

 private:
  struct Posted {
    OperationId operation{};
    Receive receive;
  };

  std::list<Posted> posted_;
  std::list<Message> unexpected_;
};

}  // namespace weft::workload
