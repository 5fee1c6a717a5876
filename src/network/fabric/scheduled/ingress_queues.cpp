#include "network/fabric/scheduled/ingress_queues.h"

namespace weft::fabric::scheduled {
namespace {

// The wait between repeated requests doubles up to this many times the first.
constexpr std::int64_t kLongestRepeat = 16;

}  // namespace

IngressQueues::IngressQueues(Chip& chip, const ChipSpec& spec, Ring<Packet>& messages)
    : chip_(chip),
      config_(chip.config()),
      messages_(messages),
      edge_(spec.edge),
      ecn_(spec.ecn.begin(), spec.ecn.begin() + chip.classes()),
      on_chip_(spec.on_chip.count()) {}

IngressQueues::Queue& IngressQueues::queue_for(NicAddress destination, ClassId id, bool control) {
  const std::uint32_t number = index_.number_of(chip_.key_of(index_of(destination), id, control));
  if (number == queues_.size()) [[unlikely]] {
    queues_.push_back({.timer = {number},
                       .destination = destination,
                       .class_id = id,
                       .control = control,
                       .local = config_.edge_of(destination) == edge_});
  }
  return queues_[number];
}

[[gnu::flatten]] void IngressQueues::add(const Packet& packet, UnitContext& context) {
  const Time now = packet.arrival;
  const bool control = is_control(packet);
  Queue& queue = queue_for(packet.ip().destination, packet.class_id, control);
  if (!control && !chip_.ports().admit(packet, queue.demand.wanted - queue.demand.sent, now, context)) return;
  SchedulingStats& stats = chip_.stats();
  if (!control && config_.create == QueueCreation::kOnTraffic && !queue.live) {
    allocate(queue, now);
    if (!queue.live) ++stats.packets_without_queue;
  }
  if (queue.packets.empty()) note_progress(queue, now);
  queue.packets.push_back(packet);
  queue.demand.wanted += packet.wire_bytes;
  bytes_ += packet.wire_bytes;
  if (bytes_ > stats.peak_queued_bytes) {
    stats.peak_queued_bytes = bytes_;
    stats.peak_hbm_bytes = std::max<std::int64_t>(bytes_ - on_chip_, 0);
  }
  reschedule(queue, now);
}

void IngressQueues::allocate(Queue& queue, Time now) {
  if (live_ < config_.queues) {
    activate(queue, now);
    // Only a queue that gets its place at once may push data without a grant. If those that had waited could
    // too, queues that took turns at one place would never need a grant.
    if (config_.create == QueueCreation::kOnTraffic) queue.allowed += config_.scheduler.push->count();
    return;
  }
  if (config_.exhausted == PoolExhaustion::kPush || queue.awaits_allocation) return;
  queue.awaits_allocation = true;
  awaiting_.push_back(queue.timer.owner);
  // Empty queues keep their places only in case more data comes, so they give them up now.
  for (; !idle_.empty(); idle_.pop_front()) {
    Queue& idle = queues_[idle_.front()];
    idle.in_idle_list = false;
    if (idle.live && idle.packets.empty()) timers_.arm(idle.timer, now);
  }
}

void IngressQueues::free(Queue& queue, Time now) {
  queue.live = false;
  queue.packets.release();
  --live_;
  if (awaiting_.empty()) return;
  Queue& next = queues_[awaiting_.front()];
  awaiting_.pop_front();
  next.awaits_allocation = false;
  activate(next, now);
  reschedule(next, now);
}

void IngressQueues::activate(Queue& queue, Time now) {
  queue.live = true;
  queue.allowed = queue.requested = queue.demand.unscheduled = queue.demand.sent;
  note_progress(queue, now);
  chip_.stats().peak_live_queues = std::max(chip_.stats().peak_live_queues, ++live_);
}

[[gnu::flatten]] void IngressQueues::handle(const Packet& message, Time now) {
  Queue& queue = queue_for(message.ip().source, message.class_id, false);
  if (type_of(message) == MessageType::kGrant) {
    const auto granted = message.body_as<std::int64_t>();
    if (granted <= queue.allowed) return;
    queue.allowed = granted;
    note_progress(queue, now);
  } else {
    if (!queue.live) allocate(queue, now);
    if (type_of(message) == MessageType::kHold)
      queue.held_until = std::max(queue.held_until, now + message.body_as<Time>());
  }
  reschedule(queue, now);
}

std::optional<IngressQueues::Departure> IngressQueues::depart(ReadyList& list, Time now,
                                                              UnitContext& context) {
  Queue& queue = queues_[list.front()];
  list.pop_front();
  if (list.empty() && &list != &ready_) waiting_for_uplinks_ ^= class_bit(queue.class_id);
  queue.listed = false;
  std::optional<Departure> departure;
  if (queue.may_send(now)) {
    departure = {take(queue, now, context), queue.timer.owner};
    Packet& packet = departure->packet;
    set_offset(packet, queue.demand.sent);
    queue.demand.sent += packet.wire_bytes;
    note_progress(queue, now);
    const auto behind =
        static_cast<std::uint32_t>(std::min(queue.demand.wanted - queue.demand.sent, Bytes::gib(3).count()));
    if (!queue.control &&
        ecn_[index_of(queue.class_id)].marks(
            behind, chip_.random_key() + static_cast<std::uint64_t>(queue.demand.sent), now)) {
      packet.congestion_experienced = true;
      ++context.counters.ecn_marks;
    }
  }
  reschedule(queue, now);
  return departure;
}

Packet IngressQueues::take(Queue& queue, Time now, UnitContext& context) {
  const Packet packet = queue.packets.front();
  queue.packets.pop_front();
  bytes_ -= packet.wire_bytes;
  if (!queue.control) chip_.ports().release(packet, now, context);
  return packet;
}

[[gnu::flatten]] void IngressQueues::step(Time now, UnitContext& context) {
  const auto number =
      timers_.pop([&](std::uint32_t owner) -> TimerQueue::Handle& { return queues_[owner].timer; });
  if (!number) return;
  Queue& queue = queues_[*number];
  const Time waited = now - queue.progress_at;
  if (queue.packets.empty()) {
    if (queue.live && (waited >= config_.idle || !awaiting_.empty())) free(queue, now);
  } else if (queue.lacks_grant() && waited >= config_.scheduler.starvation_timeout) {
    for (; !queue.packets.empty(); ++context.counters.watchdog_drops) take(queue, now, context);
    queue.requested = queue.demand.wanted = queue.demand.sent;
  } else if (queue.lacks_grant() && now >= queue.repeat_at) {
    ++chip_.stats().repeated_requests;
    request(queue, MessageType::kRepeat, now);
    queue.repeat_at = now + std::min(waited, *config_.scheduler.repeat * kLongestRepeat);
  }
  reschedule(queue, now);
}

void IngressQueues::note_progress(Queue& queue, Time now) const {
  queue.progress_at = now;
  queue.repeat_at =
      now + chip_.reachability().stretched(*config_.scheduler.repeat, config_.edge_of(queue.destination));
}

void IngressQueues::request(Queue& queue, MessageType type, Time now) {
  ++chip_.stats().requests;
  queue.requested = queue.demand.wanted;
  queue.next_request = now + *config_.scheduler.request_interval;
  messages_.push_back(
      make_message(type, config_.first_address(edge_), queue.destination, queue.demand, queue.class_id));
}

// Marks the queue as ready if it may send, requests what it has not yet requested, and sets its timer.
void IngressQueues::reschedule(Queue& queue, Time now) {
  if (!queue.listed && queue.may_send(now)) {
    queue.listed = true;
    if (queue.control || queue.local) {
      ready_.push_back(queue.timer.owner);
    } else {
      ready_for_uplinks_[queue.class_id].push_back(queue.timer.owner);
      waiting_for_uplinks_ |= class_bit(queue.class_id);
    }
  }
  Time next = queue.held_until > now ? queue.held_until : Time::never();
  if (queue.live) {
    if (queue.demand.wanted > queue.requested && now >= queue.next_request)
      request(queue, MessageType::kRequest, now);
    if (queue.demand.wanted > queue.requested) next = std::min(next, queue.next_request);
    if (queue.packets.empty()) {
      next = std::min(next, awaiting_.empty() ? queue.progress_at + config_.idle : now);
      if (!std::exchange(queue.in_idle_list, true)) idle_.push_back(queue.timer.owner);
    } else if (queue.lacks_grant()) {
      next = std::min({next, queue.repeat_at, queue.progress_at + config_.scheduler.starvation_timeout});
    }
  }
  timers_.arm(queue.timer, std::max(next, now));
}

std::uint64_t IngressQueues::packets_queued() const {
  std::uint64_t count = 0;
  for (const Queue& queue : queues_) count += queue.packets.size();
  return count;
}

}  // namespace weft::fabric::scheduled
