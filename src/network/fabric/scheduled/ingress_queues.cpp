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
      ecn_(spec.ecn),
      on_chip_(spec.on_chip.count()) {}

IngressQueues::Queue& IngressQueues::queue_for(NicAddress destination, bool control) {
  const std::uint32_t number = index_.number_of(index_of(destination) * 2 + (control ? 1 : 0));
  if (number == queues_.size()) [[unlikely]] {
    queues_.push_back({.timer = {number},
                       .destination = destination,
                       .control = control,
                       .local = config_.edge_of(destination) == edge_});
  }
  return queues_[number];
}

void IngressQueues::add(const Packet& packet, UnitContext& context) {
  const Time now = packet.arrival;
  const bool control = is_control(packet);
  if (!control && !chip_.ports().admit(packet, now, context)) return;
  Queue& queue = queue_for(packet.ip().destination, control);
  SchedulingStats& stats = chip_.stats();
  if (!control && config_.create == QueueCreation::kOnTraffic && !queue.live) {
    ask_for_place(queue, now);
    if (!queue.live) ++stats.packets_without_queue;
  }
  if (queue.packets.empty()) note_movement(queue, now);
  queue.packets.push_back(packet);
  queue.demand.wanted += packet.wire_bytes;
  bytes_ += packet.wire_bytes;
  if (bytes_ > stats.peak_queued_bytes) {
    stats.peak_queued_bytes = bytes_;
    stats.peak_hbm_bytes = std::max<std::int64_t>(bytes_ - on_chip_, 0);
  }
  settle(queue, now);
}

void IngressQueues::ask_for_place(Queue& queue, Time now) {
  if (live_ < config_.queues) {
    make_live(queue, now);
    // Not for one that has waited, or queues that took turns at a place would never need a grant.
    if (config_.create == QueueCreation::kOnTraffic) queue.allowed += config_.scheduler.push->count();
    return;
  }
  if (config_.exhausted == PoolExhaustion::kPush || queue.awaits_place) return;
  queue.awaits_place = true;
  awaiting_.push_back(queue.timer.owner);
  // Those that are only kept in case more comes must make room now.
  for (; !idlers_.empty(); idlers_.pop_front()) {
    Queue& idler = queues_[idlers_.front()];
    idler.among_idlers = false;
    if (idler.live && idler.packets.empty()) timers_.arm(idler.timer, now);
  }
}

void IngressQueues::free(Queue& queue, Time now) {
  queue.live = false;
  queue.packets.release();
  --live_;
  if (awaiting_.empty()) return;
  Queue& next = queues_[awaiting_.front()];
  awaiting_.pop_front();
  next.awaits_place = false;
  make_live(next, now);
  settle(next, now);
}

void IngressQueues::make_live(Queue& queue, Time now) {
  queue.live = true;
  queue.allowed = queue.requested = queue.demand.unscheduled = queue.demand.sent;
  note_movement(queue, now);
  chip_.stats().peak_live_queues = std::max(chip_.stats().peak_live_queues, ++live_);
}

void IngressQueues::handle(const Packet& message, Time now) {
  Queue& queue = queue_for(message.ip().source, false);
  if (type_of(message) == MessageType::kGrant) {
    const auto granted = message.body_as<std::int64_t>();
    if (granted <= queue.allowed) return;
    queue.allowed = granted;
    note_movement(queue, now);
  } else {
    if (!queue.live) ask_for_place(queue, now);
    if (type_of(message) == MessageType::kHold)
      queue.held_until = std::max(queue.held_until, now + message.body_as<Time>());
  }
  settle(queue, now);
}

std::optional<IngressQueues::Departure> IngressQueues::depart(Time now, UnitContext& context) {
  Ring<std::uint32_t>& list = unhindered_.empty() ? crossing_ : unhindered_;
  Queue& queue = queues_[list.front()];
  list.pop_front();
  queue.listed = false;
  std::optional<Departure> departure;
  if (queue.may_send(now)) {
    departure = {take(queue, now, context), queue.timer.owner};
    Packet& packet = departure->packet;
    set_offset(packet, queue.demand.sent);
    queue.demand.sent += packet.wire_bytes;
    note_movement(queue, now);
    const auto behind =
        static_cast<std::uint32_t>(std::min(queue.demand.wanted - queue.demand.sent, Bytes::gib(3).count()));
    if (!queue.control &&
        ecn_.marks(behind, chip_.random_key() + static_cast<std::uint64_t>(queue.demand.sent), now)) {
      packet.congestion_experienced = true;
      ++context.counters.ecn_marks;
    }
  }
  settle(queue, now);
  return departure;
}

Packet IngressQueues::take(Queue& queue, Time now, UnitContext& context) {
  const Packet packet = queue.packets.front();
  queue.packets.pop_front();
  bytes_ -= packet.wire_bytes;
  if (!queue.control) chip_.ports().release(packet, now, context);
  return packet;
}

void IngressQueues::step(Time now, UnitContext& context) {
  const auto number =
      timers_.pop([&](std::uint32_t owner) -> TimerQueue::Handle& { return queues_[owner].timer; });
  if (!number) return;
  Queue& queue = queues_[*number];
  const Time waited = now - queue.moved_at;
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
  settle(queue, now);
}

void IngressQueues::note_movement(Queue& queue, Time now) const {
  queue.moved_at = now;
  queue.repeat_at = now + *config_.scheduler.repeat;
}

void IngressQueues::request(Queue& queue, MessageType type, Time now) {
  ++chip_.stats().requests;
  queue.requested = queue.demand.wanted;
  queue.next_request = now + *config_.scheduler.request_interval;
  messages_.push_back(make_message(type, config_.first_address(edge_), queue.destination, queue.demand));
}

// Lists the queue if it may send, asks for what it has not asked for, and notes when to look at it again.
void IngressQueues::settle(Queue& queue, Time now) {
  if (!queue.listed && queue.may_send(now)) {
    queue.listed = true;
    (queue.control || queue.local ? unhindered_ : crossing_).push_back(queue.timer.owner);
  }
  Time next = queue.held_until > now ? queue.held_until : Time::never();
  if (queue.live) {
    if (queue.demand.wanted > queue.requested && now >= queue.next_request)
      request(queue, MessageType::kRequest, now);
    if (queue.demand.wanted > queue.requested) next = std::min(next, queue.next_request);
    if (queue.packets.empty()) {
      next = std::min(next, awaiting_.empty() ? queue.moved_at + config_.idle : now);
      if (!std::exchange(queue.among_idlers, true)) idlers_.push_back(queue.timer.owner);
    } else if (queue.lacks_grant()) {
      next = std::min({next, queue.repeat_at, queue.moved_at + config_.scheduler.starvation_timeout});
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
