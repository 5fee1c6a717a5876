// What every kind of simulated NIC has in common: its ports, and how it talks to its host.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "core/ev.h"
#include "network/fabric/ports/link.h"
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
  std::optional<Rate> rate;     // while RoCE has something to send
  std::optional<Bytes> window;  // while NSCC has
  TransferTally transfers;
};

class NicPorts {
 public:
  explicit NicPorts(std::vector<fabric::LinkSpec> specs) {
    links_.reserve(specs.size());
    for (fabric::LinkSpec& spec : specs) links_.emplace_back(std::move(spec));
    up_ = first_planes(count());
  }

  std::uint32_t count() const { return static_cast<std::uint32_t>(links_.size()); }
  fabric::Link& operator[](PortIndex port) { return links_[port]; }

  // As of the last refresh.
  PlaneMask up() const { return up_; }
  Time next_change() const { return next_change_; }

  // Looks at the ports' carriers, and tells whether up() has changed.
  bool refresh(Time now) {
    if (now < next_change_) return false;
    const PlaneMask before = std::exchange(up_, 0);
    next_change_ = Time::never();
    for (PortIndex port = 0; port < count(); ++port) {
      const fabric::Link::Carrier carrier = links_[port].carrier(now);
      if (carrier.up) up_ |= plane_bit(port);
      next_change_ = std::min(next_change_, carrier.until);
    }
    return up_ != before;
  }

  struct Room {
    PlaneMask free = 0;
    Time next_free = Time::never();  // of the others
  };

  Room room(Time now) const {
    Room result;
    PlaneMask bit = 1;
    for (const fabric::Link& link : links_) {
      if (link.free_at() <= now) {
        result.free |= bit;
      } else {
        result.next_free = std::min(result.next_free, link.free_at());
      }
      bit <<= 1;
    }
    return result;
  }

  // Data is taken from a QP only when its port is free, so any other packet waits only for those before it.
  void send(PortIndex port, const Packet& packet, Time now, UnitContext& context) {
    ++context.counters.packets_sent;
    links_[port].transmit(packet, std::max(now, links_[port].free_at()), context);
  }

 private:
  std::vector<fabric::Link> links_;
  PlaneMask up_ = 0;
  Time next_change_;
};

// By which port some of a connection's data leaves its NIC, and what a switch sees of it.
struct PortAndHeader {
  PortIndex port = 0;
  Packet header;
};

}  // namespace weft::sim
