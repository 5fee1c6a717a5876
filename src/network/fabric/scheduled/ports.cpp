#include "network/fabric/scheduled/ports.h"

#include <algorithm>

#include "network/fabric/scheduled/messages.h"

namespace weft::fabric::scheduled {
namespace {

// As a waiting packet's ingress: it counts against no port.
constexpr std::uint32_t kNoPort = ~std::uint32_t{0};

}  // namespace

Ports::Port::Port(ChipSpec::Port& spec, Rate link_rate)
    : GatedPort{Link(std::move(spec.link))},
      leaf_uplink(spec.leaf_uplink),
      inside_nic(spec.inside_nic),
      rate(link_rate) {}

Ports::Ports(ChipSpec& spec)
    : backlogs_(spec.ports.size()),
      memory_(spec.on_chip.count()),
      hosts_(spec.hosts),
      deadlines_(static_cast<std::uint32_t>(spec.ports.size())),
      buffer_(spec.buffer) {
  ports_.reserve(spec.ports.size());
  for (ChipSpec::Port& port : spec.ports) ports_.emplace_back(port, port.link.rate);
}

bool Ports::admit(const Packet& packet, Time now, UnitContext& context) {
  const Time renewal = buffer_.renew_at(packet.ingress);
  const std::uint64_t pauses = context.counters.pfc_pauses;
  const bool admitted = buffer_.admit(ingress(packet.ingress), packet.wire_bytes, 0, now, context);
  // Within a NIC, a pause crosses no link.
  if (ports_[packet.ingress].inside_nic) context.counters.pfc_pauses = pauses;
  if (buffer_.renew_at(packet.ingress) != renewal) reschedule(packet.ingress);
  if (!admitted) ++context.counters.queue_drops;
  return admitted;
}

void Ports::release(const Packet& packet, Time now, UnitContext& context) {
  buffer_.release(ingress(packet.ingress), packet.wire_bytes, now, context);
}

void Ports::forward(PortIndex index, const Packet& packet, UnitContext& context) {
  if (send_at_once(index, packet, packet.arrival, context)) return;
  if (admit(packet, packet.arrival, context)) {
    enqueue(index, packet, packet.arrival);
  } else {
    ++ports_[index].drops;
  }
}

void Ports::send(PortIndex index, const Packet& packet, Time now, UnitContext& context) {
  if (send_at_once(index, packet, now, context)) return;
  if (index < hosts_ && host_backlog_ + packet.wire_bytes > memory_) [[unlikely]] {
    ++ports_[index].drops;
    ++context.counters.queue_drops;
    return;
  }
  enqueue(index, packet, now).ingress = kNoPort;
}

void Ports::obey(const Packet& pause, UnitContext& context) {
  ports_[pause.ingress].gate.handle(pause.arrival, pause.body_as<LinkFrame>());
  serve(pause.ingress, pause.arrival, context);
  reschedule(pause.ingress);
}

void Ports::step(Time now, UnitContext& context) {
  const PortIndex index = deadlines_.earliest_index();
  if (buffer_.renew_at(index) <= now) buffer_.renew(ingress(index), now, context);
  if (ports_[index].serve_at <= now) serve(index, now, context);
  reschedule(index);
}

PortStats Ports::stats(PortIndex index, Time now) const {
  const Port& port = ports_[index];
  return {.queue = Bytes(backlogs_[index]),
          .peak_queue = Bytes(port.peak),
          .paused = port.gate.closed_time(now),
          .drops = port.drops};
}

std::uint64_t Ports::packets_queued() const {
  std::uint64_t count = 0;
  for (const Port& port : ports_) count += port.data.size();
  return count;
}

void Ports::reschedule(PortIndex index) {
  deadlines_.set(index, std::min(ports_[index].serve_at, buffer_.renew_at(index)));
}

void Ports::add_backlog(PortIndex index, std::int64_t bytes) {
  backlogs_[index] += bytes;
  (index < hosts_ ? host_backlog_ : fabric_backlog_) += bytes;
}

bool Ports::send_at_once(PortIndex index, const Packet& packet, Time now, UnitContext& context) {
  Port& port = ports_[index];
  if (is_control(packet)) {
    port.send_control(packet, now, context);
    return true;
  }
  if (!port.data.empty() || !port.can_send_data(now)) return false;
  transmit(port, packet, now, context);
  return true;
}

Packet& Ports::enqueue(PortIndex index, const Packet& packet, Time now) {
  Port& port = ports_[index];
  if (port.data.empty()) {
    port.serve_when_free(now);
    reschedule(index);
  }
  port.data.push_back(packet);
  add_backlog(index, packet.wire_bytes);
  port.peak = std::max(port.peak, backlogs_[index]);
  return port.data.back();
}

void Ports::serve(PortIndex index, Time now, UnitContext& context) {
  Port& port = ports_[index];
  const auto send_next = [&] {
    const Packet& packet = port.data.front();
    add_backlog(index, -std::int64_t{packet.wire_bytes});
    transmit(port, packet, now, context);
    if (packet.ingress != kNoPort) release(packet, now, context);
    port.data.pop_front();
  };
  port.serve(port.data, now, send_next, [&] { port.serve_at = port.gate.wait(now, port.link, context); });
}

void Ports::transmit(Port& port, const Packet& packet, Time now, UnitContext& context) {
  if (!port.inside_nic && !label_of(packet).later_cell) {
    ++context.counters.data_packet_hops;
    if (port.leaf_uplink) context.counters.fabric_bytes += packet.payload_bytes;
  }
  port.link.transmit(packet, now, context);
}

}  // namespace weft::fabric::scheduled
