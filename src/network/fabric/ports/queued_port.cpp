#include "network/fabric/ports/queued_port.h"

namespace weft::fabric {

QueuedPort::QueuedPort(QueuedPortSpec spec)
    : EgressPort(std::move(spec.port)),
      leaf_uplink_(spec.leaf_uplink),
      faces_nic_(spec.faces_nic),
      rules_(spec.rules),
      random_key_(spec.random_key) {
  if (class_count() > 1) extras().other_queues = std::make_unique<std::array<Queue, kMaxClasses - 1>>();
}

QueuedPort::Extras& QueuedPort::extras() {
  if (!extras_) extras_ = std::make_unique<Extras>();
  return *extras_;
}

void QueuedPort::drop(std::uint64_t& cause) {
  ++extras().drops;
  ++cause;
}

bool QueuedPort::draw_mark(ClassId id, Time now, UnitContext& context) {
  if (!limits(id).ecn.marks(queued_bytes(id), random_key_, now)) return false;
  ++extras().ecn_marks;
  ++context.counters.ecn_marks;
  return true;
}

bool QueuedPort::admit_near_limit(Packet& packet, Time now, UnitContext& context) {
  const Queue& queue = queue_of(*this, packet.class_id);
  const QueueLimits& limit = limits(packet.class_id);
  const bool whole = !is_trimmed(packet.code_point);
  if (whole) {
    // The limit wanders by an eighth either way. With a sharp one and clocks that never drift, a sender whose
    // packets happen to arrive just after departures would take every place that comes free.
    const std::uint64_t draw = mix(~random_key_, static_cast<std::uint64_t>(now.in_ps()));
    if (queue.data.bytes < least_limit(packet.class_id) + bits_below(draw, limit.data / 4)) return true;
  }
  if (packet.code_point == CodePoint::kData || queue.trimmed.bytes >= limit.trimmed) {
    drop(context.counters.queue_drops);
    return false;
  }
  if (whole) {
    packet.code_point = faces_nic_ ? CodePoint::kTrimmedLastHop : CodePoint::kTrimmed;
    packet.wire_bytes = std::min(packet.wire_bytes, rules_->trimmed_wire_bytes);
    ++extras().trims;
    ++context.counters.trims;
  }
  return true;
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
    if (!queue_of(*this, ClassId{index}).empty()) mask |= class_bit(ClassId{index});
  }
  return mask;
}

void QueuedPort::flush(PacketPool& pool, std::uint64_t& cause) {
  for (std::uint8_t index = 0; index < class_count(); ++index) {
    Queue& queue = queue_of(*this, ClassId{index});
    for (; !queue.empty(); drop(cause)) pool.pop(queue.data.empty() ? queue.trimmed : queue.data);
  }
  waiting_ = 0;
}

PortStats QueuedPort::stats(Time now) const {
  Bytes queued;
  for (std::uint8_t index = 0; index < class_count(); ++index) queued += Bytes(queued_bytes(ClassId{index}));
  if (!extras_) return {queued, Bytes(peak_queue_), paused_time(now)};
  return {queued, Bytes(peak_queue_), paused_time(now), extras_->ecn_marks, extras_->trims, extras_->drops};
}

}  // namespace weft::fabric
