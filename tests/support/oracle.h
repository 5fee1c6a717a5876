// The plainest scheduler that could work: one heap, one event at a time, and no windows. Every departure from
// a queue is an event of its own. The engine must give the same results.
#pragma once

#include <cstdint>
#include <memory>
#include <queue>
#include <span>
#include <tuple>
#include <vector>

#include "core/unit/unit.h"
#include "sim/engine/scheduler.h"

namespace weft::test {

class Oracle final : public engine::Scheduler {
 public:
  explicit Oracle(std::span<Unit* const> units)
      : units_(units.begin(), units.end()), context_{Outbox(units.size(), store_)}, due_(units.size()) {
    for (std::uint32_t unit = 0; unit < units_.size(); ++unit) call(unit, {}, Time());
  }

  void run_until(Time end) override {
    while (next_event() < end) {
      Event event = events_.top();
      events_.pop();
      if (event.is_arrival) {
        --on_links_;
        const InboxEntry arrival{{0}, &event.packet};
        call(event.unit, {&arrival, 1}, event.time + Time::ps(1));
      } else if (due_[event.unit] == event.time) {
        call(event.unit, {}, event.time + Time::ps(1));
      }
    }
  }

  Time next_event() const override { return events_.empty() ? Time::never() : events_.top().time; }
  Counters counters() const override { return context_.counters; }
  std::uint64_t packets_on_links() const override { return on_links_; }

 private:
  struct Event {
    Packet packet;
    Time time;
    std::uint32_t unit = 0;
    bool is_arrival = false;

    bool operator<(const Event& other) const {
      if (time != other.time) return time > other.time;
      return std::tie(is_arrival, unit, packet.ingress) >
             std::tie(other.is_arrival, other.unit, other.packet.ingress);
    }
  };

  void call(std::uint32_t unit, std::span<const InboxEntry> inbox, Time end) {
    const Time due = units_[unit]->run(inbox, end, context_);
    if ((due != due_[unit] || end == Time()) && due != Time::never())
      events_.push({Packet(), due, unit, false});
    due_[unit] = due;
    context_.outbox.hand_over([&](UnitId receiver, ChunkList chunks) {
      for (Chunk* chunk = chunks.first; chunk != nullptr; chunk = chunk->next) {
        for (const Packet& packet : chunk->packets())
          events_.push({packet, packet.arrival, index_of(receiver), true});
        on_links_ += chunk->count;
      }
      context_.outbox.recycle(chunks);
    });
  }

  std::vector<Unit*> units_;
  ChunkStore store_;
  UnitContext context_;
  std::vector<Time> due_;
  std::priority_queue<Event> events_;
  std::uint64_t on_links_ = 0;
};

}  // namespace weft::test
