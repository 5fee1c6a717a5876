#include "device/lab/nic.h"

#include <algorithm>

namespace weft::lab {

void Nic::add_port(fabric::LinkSpec link, const fabric::LinkGate& gate) {
  const Time longest_wait = link.rate.time_for(Bytes::kib(4) * queue_limit_);
  ports_.push_back({fabric::Link(std::move(link)), gate, longest_wait});
}

Time Nic::run(std::span<const InboxEntry> inbox, Time end, UnitContext& context) {
  for (const InboxEntry& arrival : inbox) receive(*arrival.packet, context);
  Time deadline = Time::never();
  for (Port& port : ports_) {
    advance(port, end - Time::ps(1), context);
    deadline = std::min(deadline, port.deadline());
  }
  return deadline;
}

void Nic::receive(const Packet& packet, UnitContext& context) {
  if (packet.kind != PacketKind::kLinkFrame) {
    arrived_.push_back({packet, gpu_});
  } else if (packet.corrupt) {
    ++context.counters.corrupt_drops;
  } else {
    ++context.counters.packets_delivered;
    Port& port = ports_[packet.ingress];
    advance(port, packet.arrival, context);
    port.gate.handle(packet.arrival, packet.body_as<fabric::LinkFrame>());
    transmit(port, packet.arrival, context);
  }
}

void Nic::advance(Port& port, Time until, UnitContext& context) const {
  for (Time now = port.deadline(); now <= until; now = port.deadline()) {
    if (!port.offered.empty() && port.offered.front().arrival <= now) {
      admit(port, port.offered.front(), now, context);
      port.offered.pop_front();
    }
    transmit(port, now, context);
  }
}

void Nic::admit(Port& port, const Packet& packet, Time now, UnitContext& context) const {
  const bool control = packet.traffic_class == TrafficClass::kControl;
  ++context.counters.packets_sent;
  ++(control ? context.counters.control_packets : context.counters.data_packets);
  if (control ? port.link.free_at() > now + port.longest_wait : port.data.size() >= queue_limit_) {
    ++port.drops;
    ++context.counters.queue_drops;
  } else if (control) {
    // Data leaves its queue only when the link is free, so this is strict priority.
    port.link.transmit(packet, std::max(now, port.link.free_at()), context);
  } else {
    port.data.push_back(packet);
  }
}

void Nic::transmit(Port& port, Time now, UnitContext& context) {
  if (!port.data.empty() && port.link.free_at() <= now) {
    if (!port.gate.is_open(now)) {
      port.transmit_at = port.gate.wait(now, port.link, context);
      return;
    }
    ++context.counters.data_packet_hops;
    port.gate.count_sent(port.data.front().wire_bytes);
    port.link.transmit(port.data.front(), now, context);
    port.data.pop_front();
  }
  port.transmit_at = port.data.empty() ? Time::never() : port.link.free_at();
}

fabric::PortStats Nic::stats(std::uint32_t port, Time now) const {
  return {.paused = ports_[port].gate.closed_time(now), .drops = ports_[port].drops};
}

std::uint64_t Nic::packets_queued() const {
  std::uint64_t count = 0;
  for (const Port& port : ports_) count += port.data.size();
  return count;
}

}  // namespace weft::lab
