// A switch's part in in-band telemetry. It adds the state of the egress port to what each data packet has
// gathered, and passes on unchanged what an acknowledgement brings back.
#pragma once

#include <span>
#include <vector>

#include "core/classes/occupancy.h"
#include "core/hop_telemetry.h"
#include "network/fabric/ports/queued_port.h"

namespace weft::fabric {

class TelemetryWriter {
 public:
  // Both are by port, or by ClassId. `classes` must outlive this object.
  TelemetryWriter(std::span<const QueuedPortSpec> ports, std::span<const ClassShare> classes);

  // Takes a packet of the kind kTelemetry.
  void receive(const Packet& record, UnitContext& context);
  // For a packet that has just arrived and been sent on.
  void pass(const Packet& packet, PortIndex index, QueuedPort& port, UnitContext& context);
  // For one that has just arrived and must wait. Call one of the two others when it leaves the queue.
  void keep(Packet& stored, const Packet& arrived);
  void send_kept(const Packet& stored, PortIndex index, QueuedPort& port, Time now, UnitContext& context);
  void forget(const Packet& stored) { free_.push_back(stored.ip().fabric_tag); }

 private:
  struct Gathered {
    PathTelemetry path;
    Time arrival;
  };
  struct ClassLoad {
    Time busy;
    Time idle;  // as of its latest report
  };
  struct Port {
    Serializer serializer;
    ClassOccupancy occupancy;
    std::array<ClassLoad, kMaxClasses> loads{};
    Packet latest_record;  // that came in by this port
  };

  Gathered gathered_by(const Packet& arrived) const;
  void send(Gathered gathered, const Packet& packet, PortIndex index, QueuedPort& port, Time now,
            UnitContext& context);

  std::vector<Port> ports_;
  std::vector<Gathered> kept_;  // by the fabric_tag of a packet that waits
  std::vector<std::uint32_t> free_;
};

}  // namespace weft::fabric
