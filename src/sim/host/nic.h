// What every kind of simulated NIC has in common: its ports, and how it talks to its host.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "core/ev.h"
#include "core/prefetch.h"
#include "network/fabric/ports/egress_port.h"
#include "sim/host/goodput.h"
#include "sim/host/transfer_clock.h"
#include "workload/program/job.h"

namespace weft::sim {

// Transfers are cut into messages of this size, and the last carries the transfer's tag as its immediate.
inline constexpr Bytes kLongestMessage = Bytes::gib(1);

struct NicEvent {
  enum class Kind : std::uint8_t { kSent, kReceived };
  Kind kind{};
  ConnectionId connection{};
  workload::Tag tag = 0;
};

// Where a NIC's output goes during one call.
struct NicOutput {
  UnitContext& context;
  Goodput& goodput;
  std::vector<NicEvent>& events;
};

// The way from a packet to its QP's state. Each stage reads what the one before has fetched.
enum class PrefetchStage : std::uint8_t { kConnection, kSlot, kQp };

// A connection that has work outstanding, or has given up.
struct Unfinished {
  ConnectionId connection{};
  std::optional<Time> failed_at;
  std::int64_t unacknowledged_packets = 0;
  bool has_path = true;
  bool retry_limit_pending = false;  // it will give up by itself unless it gets through
};

// What the sender of a connection knows at one moment. Sums are since the start.
struct FlowState {
  Bytes sent;  // on the wire, resends included
  Bytes in_flight;
  std::uint64_t marks = 0;      // CNPs, or SACKs of marked packets
  Time paused;                  // of its port
  std::optional<Rate> rate;     // while a QP that is limited by a rate has something to send
  std::optional<Bytes> window;  // likewise for a window
  TransferTally transfers;
};

class NicPorts {
 public:
  explicit NicPorts(std::vector<fabric::PortSpec> specs) {
    ports_.reserve(specs.size());
    for (fabric::PortSpec& spec : specs) {
      if (ports_.emplace_back(std::move(spec)).may_be_held()) may_be_held_ = true;
    }
    up_ = first_planes(count());
  }

  std::uint32_t count() const { return static_cast<std::uint32_t>(ports_.size()); }
  fabric::EgressPort& operator[](PortIndex port) { return ports_[port]; }
  const fabric::EgressPort& operator[](PortIndex port) const { return ports_[port]; }

  // As of the last refresh.
  PlaneMask up() const { return up_; }
  Time next_change() const { return next_change_; }

  // Looks at the ports' carriers, and tells whether up() has changed.
  bool refresh(Time now) {
    if (now < next_change_) return false;
    const PlaneMask before = std::exchange(up_, 0);
    next_change_ = Time::never();
    for (PortIndex port = 0; port < count(); ++port) {
      const fabric::Link::Carrier carrier = ports_[port].link().carrier(now);
      if (carrier.up) up_ |= plane_bit(port);
      next_change_ = std::min(next_change_, carrier.until);
    }
    return up_ != before;
  }

  // Takes a pause or credits from the switch, and returns the port that they are for.
  PortIndex handle_frame(const Packet& packet) {
    const PortIndex port = packet.ingress % kMaxPlanes;
    ports_[port].handle_frame(packet.arrival, packet.body_as<fabric::LinkFrame>());
    may_be_held_ = true;
    return port;
  }

  struct Room {
    PlaneMask free = 0;
    Time next_free = Time::never();  // of the others
  };

  // The ports that can take data now, for a NIC that has some in the default class alone.
  Room room(Time now, UnitContext& context) {
    Room result;
    PlaneMask bit = 1;
    for (const fabric::EgressPort& port : ports_) {
      // Without a branch, since which port is free follows no pattern.
      const std::int64_t is_free = port.free_at() <= now ? 1 : 0;
      result.free |= bit * static_cast<PlaneMask>(is_free);
      result.next_free = std::min(result.next_free, port.free_at() + Time::never() * is_free);
      bit <<= 1;
    }
    if (may_be_held_) [[unlikely]] {
      leave_out_held(result, now, context);
    }
    return result;
  }

  // The port is free and open. fill(Packet&) writes the whole packet.
  void send_data(PortIndex port, ClassId id, std::uint32_t wire_bytes, Time start, UnitContext& context,
                 const auto& fill) {
    ++context.counters.packets_sent;
    ports_[port].send_new_data(id, static_cast<std::uint16_t>(wire_bytes), start, context, fill);
  }
  void send_control(PortIndex port, std::uint32_t wire_bytes, Time now, UnitContext& context,
                    const auto& fill) {
    ++context.counters.packets_sent;
    ++context.counters.control_packets;
    ports_[port].send_new_control(static_cast<std::uint16_t>(wire_bytes), now, context, fill);
  }

  void prefetch_state() const { prefetch_all(ports_); }

 private:
  void leave_out_held(Room& room, Time now, UnitContext& context) {
    for (PortIndex port = 0; port < count(); ++port) {
      if ((room.free & plane_bit(port)) == 0 || ports_[port].is_open(kDefaultClass, now)) continue;
      room.free &= ~plane_bit(port);
      room.next_free = std::min(room.next_free, ports_[port].wait(class_bit(kDefaultClass), now, context));
    }
  }

  std::vector<fabric::EgressPort> ports_;
  PlaneMask up_ = 0;
  bool may_be_held_ = false;
  Time next_change_;
};

// By which port some of a connection's data leaves its NIC, and what a switch sees of it.
struct PortAndHeader {
  PortIndex port = 0;
  Packet header;
};

}  // namespace weft::sim
