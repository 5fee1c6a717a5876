// In-band telemetry: what the switches on a packet's path report of the ports by which it left them.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "core/packet.h"
#include "core/units.h"

namespace weft {

// Eight bytes, as in HPCC. Bytes are given as their time on the link, so the port's rate need not be sent.
// The two clocks wrap after 8.6 ms, and only their differences have a meaning.
class HopTelemetry {
 public:
  HopTelemetry() = default;
  // `busy` is for how long the port has been sending since the start.
  HopTelemetry(Time at, Time busy, Time queued)
      : bits_(ticks_of(at) | ticks_of(busy) << kClockBits |
              static_cast<std::uint64_t>(std::min(queued / kQueueUnit, kLongestQueue)) << 2 * kClockBits) {}

  Time time_since(HopTelemetry earlier) const { return time_of(bits_ - earlier.bits_); }
  Time busy_since(HopTelemetry earlier) const {
    return time_of((bits_ >> kClockBits) - (earlier.bits_ >> kClockBits));
  }
  Time queued() const { return kQueueUnit * static_cast<std::int64_t>(bits_ >> 2 * kClockBits); }

 private:
  static constexpr unsigned kClockBits = 25;
  static constexpr std::uint64_t kClockMask = (std::uint64_t{1} << kClockBits) - 1;
  static constexpr Time kTick = Time::ps(256);
  static constexpr Time kQueueUnit = Time::ns(32);
  static constexpr std::int64_t kLongestQueue = (1 << (64 - 2 * kClockBits)) - 1;

  static std::uint64_t ticks_of(Time time) { return static_cast<std::uint64_t>(time / kTick) & kClockMask; }
  static Time time_of(std::uint64_t ticks) { return kTick * static_cast<std::int64_t>(ticks & kClockMask); }

  std::uint64_t bits_ = 0;
};

// It does not fit in a Packet. So it travels as a packet of the kind kTelemetry, which takes no time on a
// link and arrives one picosecond ahead of the packet that it belongs to.
class PathTelemetry {
 public:
  static constexpr std::uint32_t kMostHops = 5;
  // Every packet has room for a count and all hops.
  static constexpr std::uint32_t kHeaderBytes = 2 + kMostHops * sizeof(HopTelemetry);
  static constexpr Time kLead = Time::ps(1);

  // For a packet that arrives at this time, from the latest record that came by the same port. It is empty if
  // that was another packet's.
  static PathTelemetry of_arrival(Time arrival, const Packet& record) {
    PathTelemetry path;
    if (record.arrival + kLead != arrival) return path;
    path.hops_ = std::bit_cast<Hops>(Room{record.usids, record.body});
    path.count_ = record.entropy;
    return path;
  }

  std::span<const HopTelemetry> hops() const { return std::span(hops_).first(count_); }
  // A detour round a fault can be longer than the header has room for.
  void add(HopTelemetry hop) {
    if (count_ < kMostHops) hops_[count_++] = hop;
  }

  Packet as_record() const {
    const auto room = std::bit_cast<Room>(hops_);
    Packet record;
    record.connection = kNoConnection;
    record.usids = room.first;
    record.entropy = count_;
    record.kind = PacketKind::kTelemetry;
    record.code_point = CodePoint::kControl;
    record.body = room.rest;
    return record;
  }

 private:
  using Hops = std::array<HopTelemetry, kMostHops>;
  struct Room {
    UsidList first;
    decltype(Packet::body) rest;
  };

  Hops hops_{};
  std::uint16_t count_ = 0;
};

}  // namespace weft
