#include "network/fabric/scheduled/ports.h"

#include <algorithm>

#include "network/fabric/scheduled/messages.h"

namespace weft::fabric::scheduled {
namespace {

// As a waiting packet's ingress: it counts against no port.
constexpr std::uint32_t kNoPort = ~std::uint32_t{0};

constexpr QueueRules kLeafUplink{.leaf_uplink = true};

}  // namespace

Ports::Ports(const Config& config, ChipSpec& spec)
    : count_(static_cast<std::uint32_t>(spec.ports.size())),
      backlogs_(spec.ports.size() * config.class_count()),
      memory_(spec.on_chip.count()),
      hosts_(spec.hosts),
      deadlines_(static_cast<std::uint32_t>(spec.ports.size())),
      buffer_(spec.buffer) {
  ports_.reserve(spec.ports.size());
  records_.reserve(spec.ports.size());
  for (ChipSpec::Port& port : spec.ports) {
    records_.push_back({port.link.rate, port.inside_nic});
    ports_.emplace_back(QueuedPortSpec{.port = {std::move(port.link), config.class_specs()},
                                       .rules = port.leaf_uplink ? &kLeafUplink : &kNoLimitsOrMarks});
  }
}

bool Ports::reserve(const Packet& packet, std::int64_t queue, Time now, UnitContext& context) {
  const Time renewal = buffer_.renew_at(packet.ingress);
  const std::uint64_t pauses = context.counters.pfc_pauses;
  const bool admitted = buffer_.admit(ingress(packet), packet.wire_bytes, queue, now, context);
  // Within a NIC, a pause crosses no link.
  if (records_[packet.ingress].inside_nic) context.counters.pfc_pauses = pauses;
  if (buffer_.renew_at(packet.ingress) != renewal) reschedule(packet.ingress);
  return admitted;
}

[[gnu::flatten]] bool Ports::admit(const Packet& packet, std::int64_t queue, Time now, UnitContext& context) {
  if (reserve(packet, queue, now, context)) return true;
  ++context.counters.queue_drops;
  return false;
}

void Ports::release(const Packet& packet, Time now, UnitContext& context) {
  buffer_.release(ingress(packet), packet.wire_bytes, now, context);
}

[[gnu::flatten]] void Ports::forward(PortIndex index, const Packet& packet, UnitContext& context) {
  if (send_at_once(index, packet, packet.arrival, context)) return;
  if (is_full(index, packet.class_id) ||
      !reserve(packet, backlog(index, packet.class_id), packet.arrival, context))
    return ports_[index].drop(context.counters.queue_drops);
  enqueue(index, packet, packet.arrival, context);
}

[[gnu::flatten]] void Ports::send(PortIndex index, const Packet& packet, Time now, UnitContext& context) {
  if (send_at_once(index, packet, now, context)) return;
  if (is_full(index, packet.class_id) || (index < hosts_ && host_backlog_ + packet.wire_bytes > memory_))
      [[unlikely]] {
    return ports_[index].drop(context.counters.queue_drops);
  }
  enqueue(index, packet, now, context).ingress = kNoPort;
}

void Ports::handle_pause(const Packet& pause, UnitContext& context) {
  ports_[pause.ingress].handle_frame(pause.arrival, pause.body_as<LinkFrame>());
  serve(pause.ingress, pause.arrival, context);
  reschedule(pause.ingress);
}

[[gnu::flatten]] void Ports::step(Time now, UnitContext& context) {
  const PortIndex index = deadlines_.earliest_index();
  if (buffer_.renew_at(index) <= now) buffer_.renew(index, ports_[index].link(), now, context);
  if (ports_[index].serve_at() <= now) serve(index, now, context);
  reschedule(index);
}

void Ports::reschedule(PortIndex index) {
  deadlines_.set(index, std::min(ports_[index].serve_at(), buffer_.renew_at(index)));
}

void Ports::add_backlog(PortIndex index, ClassId id, std::int64_t bytes) {
  backlogs_[std::size_t{index_of(id)} * count_ + index] += bytes;
  (index < hosts_ ? host_backlog_ : fabric_backlogs_[index_of(id)]) += bytes;
}

bool Ports::send_at_once(PortIndex index, const Packet& packet, Time now, UnitContext& context) {
  ServedPort& port = ports_[index];
  if (is_control(packet)) {
    port.send_control(packet, now, context);
    return true;
  }
  if (!port.can_send_at_once(packet, now)) return false;
  count_hop(index, packet, context);
  port.send_data(packet, now, context);
  return true;
}

Packet& Ports::enqueue(PortIndex index, const Packet& packet, Time now, UnitContext& context) {
  ServedPort& port = ports_[index];
  if (port.wake_for(packet, now)) deadlines_.bring_forward(index, port.serve_at());
  add_backlog(index, packet.class_id, packet.wire_bytes);
  return port.enqueue(pool_, packet, now, context);
}

void Ports::serve(PortIndex index, Time now, UnitContext& context) {
  ports_[index].serve(pool_, now, context, [&](const Packet& packet) {
    add_backlog(index, packet.class_id, -std::int64_t{packet.wire_bytes});
    count_hop(index, packet, context);
    if (packet.ingress != kNoPort) release(packet, now, context);
  });
}

// A packet that is cut into cells makes one hop, with its first cell.
void Ports::count_hop(PortIndex index, const Packet& packet, UnitContext& context) const {
  if (!label_of(packet).later_cell && !records_[index].inside_nic) ports_[index].count_hop(packet, context);
}

}  // namespace weft::fabric::scheduled
