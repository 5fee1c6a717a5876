// The output queues of one device, and the pauses on its links.
#pragma once

#include <vector>

#include "core/containers/deadlines.h"
#include "core/containers/ring.h"
#include "network/fabric/device.h"
#include "network/fabric/ports/gated_port.h"
#include "network/fabric/scheduled/config.h"

namespace weft::fabric::scheduled {

class Ports {
 public:
  // It takes the spec's links.
  explicit Ports(ChipSpec& spec);

  // Counts a packet against the port by which it came, which may pause that port. False if it is dropped.
  bool admit(const Packet& packet, Time now, UnitContext& context);
  void release(const Packet& packet, Time now, UnitContext& context);

  // For a packet that has just arrived. If it has to wait, it counts against the port by which it came.
  void forward(PortIndex index, const Packet& packet, UnitContext& context);
  // For one that the device has made, or had the room for.
  void send(PortIndex index, const Packet& packet, Time now, UnitContext& context);
  void obey(const Packet& pause, UnitContext& context);

  Time deadline() const { return deadlines_.earliest(); }
  // Does one thing that is due at `now`, which is deadline().
  void step(Time now, UnitContext& context);

  std::uint32_t count() const { return static_cast<std::uint32_t>(backlogs_.size()); }
  std::int64_t backlog(PortIndex index) const { return backlogs_[index]; }
  std::int64_t fabric_backlog() const { return fabric_backlog_; }
  Rate rate(PortIndex index) const { return ports_[index].rate; }
  Link& link(PortIndex index) { return ports_[index].link; }
  PortStats stats(PortIndex index, Time now) const;
  std::uint64_t packets_queued() const;

 private:
  struct Port : GatedPort {
    Port(ChipSpec::Port& spec, Rate link_rate);

    Ring<Packet> data;
    bool leaf_uplink;
    bool inside_nic;
    Rate rate;
    std::int64_t peak = 0;
    std::uint64_t drops = 0;
  };

  SharedBuffer::Ingress ingress(PortIndex index) { return {index, ports_[index].link}; }
  void reschedule(PortIndex index);
  void add_backlog(PortIndex index, std::int64_t bytes);
  bool send_at_once(PortIndex index, const Packet& packet, Time now, UnitContext& context);
  Packet& enqueue(PortIndex index, const Packet& packet, Time now);
  void serve(PortIndex index, Time now, UnitContext& context);
  static void transmit(Port& port, const Packet& packet, Time now, UnitContext& context);

  std::vector<Port> ports_;
  std::vector<std::int64_t> backlogs_;
  std::int64_t fabric_backlog_ = 0;
  std::int64_t host_backlog_ = 0;
  std::int64_t memory_;
  std::uint32_t hosts_;
  Deadlines deadlines_;
  SharedBuffer buffer_;
};

}  // namespace weft::fabric::scheduled
