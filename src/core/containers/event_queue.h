// A queue of events in order of time. Events with the same time keep the order in which they were added.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/units.h"

namespace weft {

// A binary heap. std::priority_queue branches on which child is earlier, and is wrong half the time.
template <class Item>
class EventQueue {
 public:
  void add(Time at, Item item) {
    heap_.emplace_back();
    settle(heap_.size() - 1, {at, added_++, item});
  }
  std::size_t size() const { return heap_.size(); }
  Time next() const { return heap_.empty() ? Time::never() : heap_.front().at; }
  const Item& peek() const { return heap_.front().item; }

  // Calls visit(item) for those before `end`, in no order.
  void for_each_before(Time end, const auto& visit, std::size_t from = 0) const {
    if (from >= heap_.size() || heap_[from].at >= end) return;
    visit(heap_[from].item);
    for_each_before(end, visit, from * 2 + 1);
    for_each_before(end, visit, from * 2 + 2);
  }

  std::optional<Item> take_due(Time now) {
    if (heap_.empty() || next() > now) return std::nullopt;
    const Item item = peek();
    const Entry last = heap_.back();
    const std::size_t left = heap_.size() - 1;
    std::size_t hole = 0;
    for (std::size_t child = 1; child < left; child = hole * 2 + 1) {
      child += static_cast<std::size_t>(heap_[child + 1].is_before(heap_[child]));
      heap_[hole] = heap_[child];
      hole = child;
    }
    settle(hole, last);
    heap_.pop_back();
    return item;
  }

 private:
  struct Entry {
    Time at;
    std::uint64_t order = 0;
    Item item;

    bool is_before(const Entry& other) const { return at < other.at + Time::ps(order < other.order ? 1 : 0); }
  };

  // Puts the entry into the hole, or as far above it as it belongs.
  void settle(std::size_t hole, const Entry& entry) {
    for (; hole > 0 && entry.is_before(heap_[(hole - 1) / 2]); hole = (hole - 1) / 2)
      heap_[hole] = heap_[(hole - 1) / 2];
    heap_[hole] = entry;
  }

  std::vector<Entry> heap_;
  std::uint64_t added_ = 0;
};

}  // namespace weft
