#include "device/lab/nic.h"

#include <algorithm>

namespace weft::lab {

void Nic::add_port(fabric::PortSpec spec) {
  // A control packet may wait for as long as a full queue of data takes.
  rules_.push_back({.longest_control_wait = spec.link.rate.time_for(Bytes::kib(4) * queue_limit_)});
  ports_.push_back({fabric::ServedPort({.port = std::move(spec), .rules = &rules_.back()})});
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
  if (packet.kind == PacketKind::kTelemetry) {
    // A real frame has no room for it.
    ++context.counters.packets_delivered;
  } else if (packet.kind != PacketKind::kLinkFrame) {
    arrived_.push_back({packet, gpu_});
  } else if (const auto frame = fabric::receive_link_frame(packet, context)) {
    Port& port = ports_[packet.ingress];
    advance(port, packet.arrival, context);
    port.egress.handle_frame(packet.arrival, *frame);
    serve(port, packet.arrival, context);
  }
}

void Nic::advance(Port& port, Time until, UnitContext& context) {
  for (Time now = port.deadline(); now <= until; now = port.deadline()) {
    if (!port.offered.empty() && port.offered.front().arrival <= now) {
      admit(port, port.offered.front(), now, context);
      port.offered.pop_front();
    }
    serve(port, now, context);
  }
}

void Nic::admit(Port& port, const Packet& packet, Time now, UnitContext& context) {
  const bool control = packet.code_point == CodePoint::kControl;
  ++context.counters.packets_sent;
  ++(control ? context.counters.control_packets : context.counters.data_packets);
  std::uint32_t& waiting = port.waiting.at(index_of(packet.class_id));
  if (control) {
    port.egress.offer_control(packet, now, context);
  } else if (waiting >= queue_limit_) {
    port.egress.drop(context.counters.queue_drops);
  } else {
    ++waiting;
    port.egress.enqueue(pool_, packet, now, context);
  }
}

void Nic::serve(Port& port, Time now, UnitContext& context) {
  fabric::ServedPort& egress = port.egress;
  egress.serve(pool_, now, context, [&](const Packet& packet) {
    --port.waiting.at(index_of(packet.class_id));
    egress.count_hop(packet, context);
    // A class that is out of credit must ask again, even while others keep the port busy.
    egress.wait(egress.held_among(egress.backlogged(), now), now, context);
  });
}

}  // namespace weft::lab
