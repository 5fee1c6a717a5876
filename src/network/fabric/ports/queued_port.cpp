#include "network/fabric/ports/queued_port.h"

namespace weft::fabric {

QueuedPort::QueuedPort(QueuedPortSpec spec)
    : EgressPort(std::move(spec.port)), number_(spec.number), rules_(spec.rules) {
  if (class_count() > 1) class_queues(kDefaultClass);
}

QueuedPort::Extras& QueuedPort::extras() {
  if (!extras_) extras_ = std::make_unique<Extras>();
  return *extras_;
}

QueuedPort::ClassQueues& QueuedPort::class_queues(ClassId id) {
  auto& all = extras().queues;
  if (!all) all = std::make_unique<std::array<ClassQueues, kMaxClasses>>();
  return (*all)[index_of(id)];
}

void QueuedPort::drop(std::uint64_t& cause) {
  ++extras().drops;
  ++cause;
}

bool QueuedPort::draw_mark(ClassId id, Time now, UnitContext& context) {
  if (!limits(id).ecn.marks(queued_bytes(id), random_key(), now)) return false;
  ++extras().ecn_marks;
  ++context.counters.ecn_marks;
  return true;
}

bool QueuedPort::admit_near_limit(Packet& packet, Time now, UnitContext& context) {
  const QueueLimits& limit = limits(packet.class_id);
  const bool is_whole = !is_trimmed(packet.code_point);
  if (is_whole) {
    // The limit wanders by an eighth either way. With a sharp one and clocks that never drift, a sender whose
    // packets happen to arrive just after departures would take every place that comes free.
    const std::uint64_t draw = mix(~random_key(), static_cast<std::uint64_t>(now.in_ps()));
    if (queued_bytes(packet.class_id) < least_limit(packet.class_id) + bits_below(draw, limit.data / 4))
      return true;
  }
  if (packet.code_point == CodePoint::kData || class_queues(packet.class_id).trimmed.bytes >= limit.trimmed) {
    drop(context.counters.queue_drops);
    return false;
  }
  if (is_whole) {
    packet.code_point = rules_->faces_nic ? CodePoint::kTrimmedLastHop : CodePoint::kTrimmed;
    packet.wire_bytes = std::min(packet.wire_bytes, rules_->trimmed_wire_bytes);
    ++extras().trims;
    ++context.counters.trims;
  }
  return true;
}

Packet& QueuedPort::enqueue_trimmed(PacketPool& pool, const Packet& packet) {
  ++waiting_;
  with_trimmed_ |= class_bit(packet.class_id);
  return pool.push(class_queues(packet.class_id).trimmed, packet);
}

Packet* QueuedPort::take_trimmed_in_turn(PacketPool& pool, ClassId id) {
  ClassQueues& queues = class_queues(id);
  if (const PacketPool::Queue& data = whole(*this, id); !data.empty()) {
    if (queues.trimmed_credit < 0) {
      queues.trimmed_credit += PacketPool::front(data).wire_bytes;
      return nullptr;
    }
    queues.trimmed_credit -= PacketPool::front(queues.trimmed).wire_bytes;
  }
  Packet& packet = pool.pop(queues.trimmed);
  if (queues.trimmed.empty()) with_trimmed_ ^= class_bit(id);
  return &packet;
}

const Packet* QueuedPort::send_next_of_several(PacketPool& pool, Time now, UnitContext& context) {
  const std::optional<ClassId> id = next_class(backlogged(), now);
  if (!id) return nullptr;
  const Packet& packet = dequeue(pool, *id, now, context);
  send_data(packet, now, context);
  return &packet;
}

ClassMask QueuedPort::backlogged() const {
  ClassMask mask = 0;
  for (std::uint8_t index = 0; index < class_count(); ++index) {
    if (has_waiting(ClassId{index})) mask |= class_bit(ClassId{index});
  }
  return mask;
}

void QueuedPort::flush(PacketPool& pool, ClassId id, std::uint64_t& cause) {
  for (; has_waiting(id); --waiting_) {
    PacketPool::Queue& queue = whole(*this, id);
    if (queue.empty()) {
      take_trimmed_in_turn(pool, id);
    } else {
      pool.pop(queue);
    }
    drop(cause);
  }
}

PortStats QueuedPort::stats(Time now) const {
  Bytes queued;
  for (std::uint8_t index = 0; index < class_count(); ++index) queued += Bytes(queued_bytes(ClassId{index}));
  if (!extras_) return {queued, Bytes(peak_queue_), paused_time(now)};
  return {queued, Bytes(peak_queue_), paused_time(now), extras_->ecn_marks, extras_->trims, extras_->drops};
}

}  // namespace weft::fabric
