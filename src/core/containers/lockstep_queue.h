// An EventQueue for events of which thousands have the same time, as those of ranks in lockstep do. The heap
// has one entry for each run of them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/containers/event_queue.h"

namespace weft {

template <class Item>
class LockstepQueue {
 public:
  void add(Time at, const Item& item) {
    std::uint32_t& latest = latest_[slot_of(at)];
    if (latest >= runs_.size() || runs_[latest].at != at) {
      if (free_.empty()) {
        free_.push_back(static_cast<std::uint32_t>(runs_.size()));
        runs_.emplace_back();
      }
      latest = free_.back();
      free_.pop_back();
      runs_[latest].at = at;
      order_.add(at, latest);
    }
    runs_[latest].items.push_back(item);
  }

  Time next() const { return order_.next(); }
  const Item& peek() const { return runs_[order_.peek()].items[runs_[order_.peek()].taken]; }
  // The item that comes so many after the next, if it has the same time.
  const Item* ahead(std::size_t by) const {
    if (order_.size() == 0) return nullptr;
    const Run& run = runs_[order_.peek()];
    return run.taken + by < run.items.size() ? &run.items[run.taken + by] : nullptr;
  }

  std::optional<Item> take_due(Time now) {
    if (order_.size() == 0 || next() > now) return std::nullopt;
    Run& run = runs_[order_.peek()];
    const Item item = run.items[run.taken++];
    if (run.taken < run.items.size()) return item;
    // Every run would otherwise come to keep the memory of the longest.
    if (run.items.capacity() > kMostKept) run.items = std::vector<Item>();
    run.items.clear();
    run.taken = 0;
    run.at = Time::ps(-1);
    free_.push_back(*order_.take_due(now));
    return item;
  }

 private:
  static constexpr std::size_t kMostKept = 64;
  static constexpr int kSlotBits = 10;

  struct Run {
    Time at;  // negative while it is free
    std::size_t taken = 0;
    std::vector<Item> items;
  };

  static std::size_t slot_of(Time at) {
    return static_cast<std::uint64_t>(at.in_ps()) * 0x9E3779B97F4A7C15 >> (64 - kSlotBits);
  }

  EventQueue<std::uint32_t> order_;
  std::vector<Run> runs_;
  std::vector<std::uint32_t> free_;
  std::array<std::uint32_t, 1 << kSlotBits> latest_{};  // the last run that was begun, by a hash of its time
};

}  // namespace weft
