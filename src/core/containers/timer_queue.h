// The timers of many QPs or queues. Each moves its deadline with nearly every packet, and nearly always to
// later, so an entry is left to fire early rather than moved.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <queue>
#include <utility>
#include <vector>

#include "core/units.h"

namespace weft {

class TimerQueue {
 public:
  // Each QP or queue keeps one. `owner` is its number, and `armed` the time of its entry that counts.
  struct Handle {
    std::uint32_t owner = 0;
    Time armed = Time::never();
  };

  Time earliest() const { return earliest_; }

  void arm(Handle& handle, Time deadline) {
    if (deadline >= handle.armed) return;
    handle.armed = deadline;
    entries_.emplace(deadline, handle.owner);
    earliest_ = entries_.top().first;
  }

  // Takes the earliest entry. Its owner is returned unless a later call to arm() has replaced the entry.
  template <class HandleOf>
  std::optional<std::uint32_t> pop(HandleOf handle_of) {
    const auto [time, owner] = entries_.top();
    entries_.pop();
    earliest_ = entries_.empty() ? Time::never() : entries_.top().first;
    Handle& handle = handle_of(owner);
    if (handle.armed != time) return std::nullopt;
    handle.armed = Time::never();
    return owner;
  }

 private:
  using Entry = std::pair<Time, std::uint32_t>;

  Time earliest_ = Time::never();
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> entries_;
};

}  // namespace weft
