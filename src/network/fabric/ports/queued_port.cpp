#include "network/fabric/ports/queued_port.h"

#include "core/error.h"

namespace weft::fabric {

QueuedPort::QueuedPort(QueuedPortSpec spec)
    : EgressPort(std::move(spec.port)),
      leaf_uplink_(spec.leaf_uplink),
      faces_nic_(spec.faces_nic),
      longest_control_wait_(spec.longest_control_wait),
      random_key_(spec.random_key),
      trimmed_wire_bytes_(spec.trimmed_wire_bytes) {
  ensure(spec.queues.empty() || spec.queues.size() == class_count(), "a port has limits for each class");
  if (class_count() > 1) other_queues_ = std::make_unique<std::vector<Queue>>(class_count() - 1U);
  for (std::size_t index = 0; index < spec.queues.size(); ++index)
    queue_of(*this, static_cast<ClassId>(index)).limits = spec.queues[index];
}

bool QueuedPort::admit_near_limit(Packet& packet, Time now, UnitContext& context) {
  const Queue& queue = queue_of(*this, packet.class_id);
  const bool whole = !is_trimmed(packet.code_point);
  if (whole) {
    // The limit wanders by an eighth either way. With a sharp one and clocks that never drift, a sender whose
    // packets happen to arrive just after departures would take every place that comes free.
    const std::uint64_t draw = mix(~random_key_, static_cast<std::uint64_t>(now.in_ps()));
    if (queue.data.bytes < least_limit(queue) + bits_below(draw, queue.limits.data / 4)) return true;
  }
  if (packet.code_point == CodePoint::kData || queue.trimmed.bytes >= queue.limits.trimmed) {
    drop(context.counters.queue_drops);
    return false;
  }
  if (whole) {
    packet.code_point = faces_nic_ ? CodePoint::kTrimmedLastHop : CodePoint::kTrimmed;
    packet.wire_bytes = std::min(packet.wire_bytes, trimmed_wire_bytes_);
    ++trims_;
    ++context.counters.trims;
  }
  return true;
}

[[gnu::flatten]] void QueuedPort::send_until(PacketPool& pool, Time until, UnitContext& context) {
  do {
    if (class_count() > 1) [[unlikely]] {
      count_hop(*send_next_of_several(pool, free_at(), context), context);
      continue;
    }
    const Packet& packet = dequeue(pool, first_queue_, free_at(), context);
    count_hop(packet, context);
    link().transmit(packet, free_at(), context);
  } while (!idle() && free_at() <= until);
}

const Packet* QueuedPort::send_next_of_several(PacketPool& pool, Time now, UnitContext& context) {
  const std::optional<ClassId> id = next_class(backlogged(), now);
  if (!id) return nullptr;
  const Packet& packet = dequeue(pool, queue_of(*this, *id), now, context);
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
  return {queued, Bytes(peak_queue_), paused_time(now), ecn_marks_, trims_, drops_};
}

}  // namespace weft::fabric
