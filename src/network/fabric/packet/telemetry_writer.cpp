#include "network/fabric/packet/telemetry_writer.h"

namespace weft::fabric {

TelemetryWriter::TelemetryWriter(std::span<const QueuedPortSpec> ports, std::span<const ClassShare> classes) {
  ports_.reserve(ports.size());
  for (const QueuedPortSpec& spec : ports)
    ports_.push_back({Serializer(spec.port.link.rate), ClassOccupancy(classes), {}, Packet()});
}

void TelemetryWriter::receive(const Packet& record, UnitContext& context) {
  ++context.counters.packets_delivered;
  ports_[record.ingress].latest_record = record;
}

// A packet that comes from its NIC has gathered nothing yet.
TelemetryWriter::Gathered TelemetryWriter::gathered_by(const Packet& arrived) const {
  const Packet& record = ports_[arrived.ingress].latest_record;
  return {PathTelemetry::of_arrival(arrived.arrival, record), arrived.arrival};
}

void TelemetryWriter::pass(const Packet& packet, PortIndex index, QueuedPort& port, UnitContext& context) {
  send(gathered_by(packet), packet, index, port, packet.arrival, context);
}

void TelemetryWriter::keep(Packet& stored, const Packet& arrived) {
  if (free_.empty()) {
    free_.push_back(static_cast<std::uint32_t>(kept_.size()));
    kept_.emplace_back();
  }
  IpHeader ip = stored.ip();
  ip.fabric_tag = free_.back();
  free_.pop_back();
  stored.set_ip(ip);
  kept_[ip.fabric_tag] = gathered_by(arrived);
}

void TelemetryWriter::send_kept(const Packet& stored, PortIndex index, QueuedPort& port, Time now,
                                UnitContext& context) {
  send(kept_[stored.ip().fabric_tag], stored, index, port, now, context);
  forget(stored);
}

// Each class is told of its own queue, and of the time that it could not have had. A class that saw the whole
// port as busy would make room for a lower priority.
void TelemetryWriter::send(Gathered gathered, const Packet& packet, PortIndex index, QueuedPort& port,
                           Time now, UnitContext& context) {
  Port& own = ports_[index];
  Link& link = port.link();
  const Time duration = link.slowed(own.serializer.time_for(packet.wire_bytes));
  if (packet.code_point == CodePoint::kControl) {
    for (ClassLoad& load : own.loads) load.busy += duration;
  } else {
    const Time queued = link.slowed(own.serializer.time_for(port.queued_bytes(packet.class_id)));
    // A packet cannot cut into one of a lower priority, and then leaves back to back with those behind it.
    // That would look like a full link, so the time given is that at which it would otherwise have left.
    ClassLoad& load = own.loads[index_of(packet.class_id)];
    const Time at = port.class_count() == 1
                        ? now
                        : std::clamp(std::max(gathered.arrival, load.busy + load.idle), now - duration, now);
    load.idle = at - load.busy;
    gathered.path.add({at, load.busy, queued});
    own.occupancy.add(packet.class_id, duration,
                      [&](ClassId id, Time counted) { own.loads[index_of(id)].busy += counted; });
  }
  link.transmit_beside(gathered.path, context);
}

}  // namespace weft::fabric
