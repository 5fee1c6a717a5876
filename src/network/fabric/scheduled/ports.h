// The output queues of one device, and the pauses on its links.
#pragma once

#include <vector>

#include "core/containers/deadlines.h"
#include "network/fabric/ports/served_port.h"
#include "network/fabric/scheduled/config.h"

namespace weft::fabric::scheduled {

class Ports {
 public:
  // The links are moved out of `spec`.
  Ports(const Config& config, ChipSpec& spec);

  // Counts a packet against the port by which it came, which may pause that port. False if it is dropped.
  // In a lossy class that depends on the bytes in the `queue` that it is to join.
  bool admit(const Packet& packet, std::int64_t queue, Time now, UnitContext& context);
  void release(const Packet& packet, Time now, UnitContext& context);

  // For a packet that has just arrived. If it has to wait, it counts against the port by which it came.
  void forward(PortIndex index, const Packet& packet, UnitContext& context);
  // For one that the device has made, or had the room for.
  void send(PortIndex index, const Packet& packet, Time now, UnitContext& context);
  [[gnu::noinline]] void handle_pause(const Packet& pause, UnitContext& context);

  // For a device that is about to handle so many packets.
  void prefetch_for(std::size_t arrivals) const {
    QueuedPort::prefetch_ports(ports_, pool_, arrivals);
    if (arrivals * 2 < ports_.size()) return;
    prefetch_all(records_);
    prefetch_all(backlogs_);
    deadlines_.prefetch_state();
    buffer_.prefetch_state();
  }

  Time deadline() const { return deadlines_.earliest(); }
  // Does one thing that is due at `now`, which is deadline().
  void step(Time now, UnitContext& context);

  std::uint32_t count() const { return count_; }
  // By port.
  const std::int64_t* backlogs(ClassId id) const { return &backlogs_[std::size_t{index_of(id)} * count_]; }
  std::int64_t backlog(PortIndex index, ClassId id) const { return backlogs(id)[index]; }
  std::int64_t fabric_backlog(ClassId id) const { return fabric_backlogs_[index_of(id)]; }
  Rate rate(PortIndex index) const { return records_[index].rate; }
  Link& link(PortIndex index) { return ports_[index].link(); }
  PortStats stats(PortIndex index, Time now) const { return ports_[index].stats(now); }
  std::uint64_t packets_queued() const { return pool_.waiting(); }

 private:
  // What the device keeps for a port beside the port's own state.
  struct PortRecord {
    Rate rate;
    bool inside_nic = false;
  };

  SharedBuffer::Ingress ingress(const Packet& packet) {
    return {packet.ingress, ports_[packet.ingress].link(), packet.class_id};
  }
  bool is_full(PortIndex index, ClassId id) const { return backlog(index, id) >= QueueLimits::kLongest; }
  // As admit(), but it counts no drop.
  bool reserve(const Packet& packet, std::int64_t queue, Time now, UnitContext& context);
  void reschedule(PortIndex index);
  void add_backlog(PortIndex index, ClassId id, std::int64_t bytes);
  bool send_at_once(PortIndex index, const Packet& packet, Time now, UnitContext& context);
  Packet& enqueue(PortIndex index, const Packet& packet, Time now, UnitContext& context);
  void serve(PortIndex index, Time now, UnitContext& context);
  void count_hop(PortIndex index, const Packet& packet, UnitContext& context) const;

  std::vector<ServedPort> ports_;
  std::vector<PortRecord> records_;
  PacketPool pool_;
  std::uint32_t count_;
  std::vector<std::int64_t> backlogs_;  // class after class
  std::array<std::int64_t, kMaxClasses> fabric_backlogs_{};
  std::int64_t host_backlog_ = 0;
  std::int64_t memory_;
  std::uint32_t hosts_;
  Deadlines deadlines_;
  SharedBuffer buffer_;
};

}  // namespace weft::fabric::scheduled
