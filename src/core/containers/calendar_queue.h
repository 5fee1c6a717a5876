// An EventQueue that takes constant time for the events of the next few microseconds, once there are many.
// The GPUs of a server have hundreds of those, and a heap would take a fifth of their run.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "core/containers/event_queue.h"

namespace weft {

template <class Item>
class CalendarQueue {
 public:
  // `now` never goes back, and no event lies before it.
  void add(Time now, Time at, Item item) {
    if (!near_ && far_.size() >= kFewEvents) near_ = std::make_unique<Near>();
    near_&& slot_of(at) - slot_of(now) < kSlots ? near_->add(at, item) : far_.add(at, item);
  }
  Time next() const { return near_ ? std::min(far_.next(), near_->next) : far_.next(); }

  // There must be one. Of two at one time, the far one was added first.
  Item take() { return near_ && near_->next < far_.next() ? near_->take() : *far_.take_due(Time::never()); }

  // Calls visit(item) for those before `end`, in no order.
  void for_each_before(Time end, const auto& visit) const {
    far_.for_each_before(end, visit);
    if (!near_ || near_->next >= end) return;
    const std::uint64_t first = slot_of(near_->next);
    for (std::uint64_t slot = first; slot <= std::min(slot_of(end), first + kSlots - 1); ++slot) {
      for (std::uint32_t node = near_->lists[slot % kSlots].first; node != 0;
           node = near_->nodes[node].next) {
        if (near_->nodes[node].at < end) visit(near_->nodes[node].item);
      }
    }
  }

 private:
  static constexpr std::size_t kFewEvents = 96;
  static constexpr std::uint64_t kSlots = 1024;

  // Of 16 ns.
  static std::uint64_t slot_of(Time time) { return static_cast<std::uint64_t>(time.in_ps()) >> 14; }

  // A sorted list for each slot of time, in a circle.
  struct Near {
    struct Node {
      Time at;
      std::uint32_t next = 0;
      Item item;
    };
    struct List {
      std::uint32_t first = 0;
      std::uint32_t last = 0;
    };

    void add(Time at, Item item) {
      if (free == 0) {
        free = static_cast<std::uint32_t>(nodes.size());
        nodes.emplace_back();
      }
      const std::uint32_t added = std::exchange(free, nodes[free].next);
      const std::uint64_t slot = slot_of(at) % kSlots;
      List& list = lists[slot];
      std::uint32_t* link = list.first == 0 ? &list.first : &nodes[list.last].next;
      if (list.first != 0 && at < nodes[list.last].at) {
        for (link = &list.first; nodes[*link].at <= at;) link = &nodes[*link].next;
      } else {
        list.last = added;
      }
      nodes[added] = {at, std::exchange(*link, added), item};
      in_use[slot / 64] |= std::uint64_t{1} << slot % 64;
      next = std::min(next, at);
    }

    Item take() {
      std::uint64_t slot = slot_of(next) % kSlots;
      Node& node = nodes[lists[slot].first];
      node.next = std::exchange(free, std::exchange(lists[slot].first, node.next));
      if (lists[slot].first == 0) {
        in_use[slot / 64] &= ~(std::uint64_t{1} << slot % 64);
        slot = first_in_use(slot);
      }
      next = lists[slot].first == 0 ? Time::never() : nodes[lists[slot].first].at;
      return node.item;
    }

    // From `slot` on, round the circle. `slot` itself if none is.
    std::uint64_t first_in_use(std::uint64_t slot) const {
      if (const std::uint64_t rest = in_use[slot / 64] >> slot % 64; rest != 0)
        return slot + static_cast<unsigned>(std::countr_zero(rest));
      for (std::uint64_t step = 1; step <= in_use.size(); ++step) {
        const std::uint64_t word = (slot / 64 + step) % in_use.size();
        if (in_use[word] != 0) return word * 64 + static_cast<unsigned>(std::countr_zero(in_use[word]));
      }
      return slot;
    }

    Time next = Time::never();
    std::uint32_t free = 0;
    std::vector<Node> nodes = std::vector<Node>(1);  // the first is unused, so that 0 can end a list
    std::array<std::uint64_t, kSlots / 64> in_use{};
    std::array<List, kSlots> lists{};
  };

  EventQueue<Item> far_;
  std::unique_ptr<Near> near_;
};

}  // namespace weft
