// An edge's VOQs or DGSQs: one for each destination port and class, which holds packets until they are
// granted.
//
// A queue is live while it has a place in the device's pool of scheduled queues. One that neither has nor
// awaits a place sends without grants, as the control class always does.
#pragma once

#include <optional>
#include <vector>

#include "core/classes/by_class.h"
#include "core/containers/timer_queue.h"
#include "network/fabric/scheduled/chip.h"
#include "network/fabric/scheduled/sparse_index.h"

namespace weft::fabric::scheduled {

class IngressQueues {
 public:
  using ReadyList = Ring<std::uint32_t>;
  struct Departure {
    Packet packet;  // with its offset
    std::uint32_t queue = 0;
  };

  // Requests are added to `messages`.
  IngressQueues(Chip& chip, const ChipSpec& spec, Ring<Packet>& messages);

  void add(const Packet& packet, UnitContext& context);
  // A grant, a congestion notification or a hold.
  void handle(const Packet& message, Time now);

  // Queues that may send take turns. Those whose data must cross the fabric do so only if has_room(ClassId).
  // Null if none can go.
  ReadyList* next_to_depart(const auto& has_room) {
    if (!ready_.empty()) return &ready_;
    for (unsigned left = waiting_for_uplinks_; left != 0; left &= left - 1) {
      const auto id = static_cast<ClassId>(std::countr_zero(left));
      if (has_room(id)) return &ready_for_uplinks_[id];
    }
    return nullptr;
  }
  // Empty if the queue whose turn it is has been held or emptied since it was ready.
  std::optional<Departure> depart(ReadyList& list, Time now, UnitContext& context);

  void prefetch_state() const {
    if (queues_.size() <= kFewQueues) prefetch_all(queues_);
  }
  void prefetch_packets() const {
    if (queues_.size() > kFewQueues) return;
    for (const Queue& queue : queues_) prefetch_ends(queue.packets);
  }

  Time deadline() const { return timers_.earliest(); }
  [[gnu::noinline]] void step(Time now, UnitContext& context);

  std::uint64_t packets_queued() const;

 private:
  struct Queue {
    Ring<Packet> packets;
    Demand demand;
    std::int64_t allowed = 0;  // a packet may start while less than this has been sent
    std::int64_t requested = 0;
    Time next_request;
    Time progress_at;  // when it last sent, was granted more or began to wait
    Time repeat_at;
    Time held_until;
    TimerQueue::Handle timer;
    NicAddress destination{};
    ClassId class_id{};
    bool control = false;
    bool local = false;
    bool live = false;
    bool awaits_allocation = false;
    bool in_idle_list = false;
    bool listed = false;  // in one of the two lists of ready queues

    bool lacks_grant() const { return live && demand.sent >= allowed; }
    bool may_send(Time now) const {
      return !packets.empty() && !lacks_grant() && !awaits_allocation && now >= held_until;
    }
  };

  Queue& queue_for(NicAddress destination, ClassId id, bool control);
  [[gnu::noinline]] void allocate(Queue& queue, Time now);
  void activate(Queue& queue, Time now);
  void free(Queue& queue, Time now);
  void note_progress(Queue& queue, Time now) const;
  [[gnu::noinline]] void request(Queue& queue, MessageType type, Time now);
  void reschedule(Queue& queue, Time now);
  Packet take(Queue& queue, Time now, UnitContext& context);

  Chip& chip_;
  const Config& config_;
  Ring<Packet>& messages_;
  std::uint32_t edge_;
  std::vector<EcnRule> ecn_;  // by ClassId
  std::int64_t on_chip_;
  SparseIndex index_;
  std::vector<Queue> queues_;
  ReadyList ready_;                       // control queues, and those for a port of this edge
  ByClass<ReadyList> ready_for_uplinks_;  // the other queues that may send
  ClassMask waiting_for_uplinks_ = 0;     // the classes that have any
  Ring<std::uint32_t> awaiting_;          // those that wait for a place in the pool
  Ring<std::uint32_t> idle_;              // every live queue that is empty, and some that no longer are
  TimerQueue timers_;
  std::int64_t bytes_ = 0;
  std::int64_t live_ = 0;
};

}  // namespace weft::fabric::scheduled
