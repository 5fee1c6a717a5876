// One direction of a link: serialisation, delay, and whatever a fault does to the packets on it.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "core/containers/ring.h"
#include "core/hop_telemetry.h"
#include "core/packet.h"
#include "core/unit/unit.h"
#include "network/fabric/faults/link_condition.h"
#include "network/fabric/ports/link_retry.h"

namespace weft::fabric {

struct LinkSpec {
  Rate rate;
  Time latency;  // of the link, and of the switch at its far end
  UnitId receiver{};
  std::uint32_t ingress = 0;
  LinkCondition condition;
  std::uint64_t random_key = 0;
  // Where packets travel in pieces: whether this is the piece that a fault's `probability` is drawn for.
  bool (*counts_as_packet)(const Packet&) = nullptr;
  // For a link inside one unit, which has no faults: its packets go here, and not through the engine.
  Ring<Packet>* sink = nullptr;
  std::optional<LinkRetry> retry;
};

// The packets that one fault dropped or corrupted, and the connections that they belonged to.
struct FaultLosses {
  std::uint64_t packets = 0;
  std::set<ConnectionId> connections;

  static void members(auto& self, auto& archive) { archive(self.packets, self.connections); }
};

// The end of a link at which packets are recorded. What a fault destroys never reaches the far end.
enum class TapEnd : std::uint8_t { kNone, kNear, kFar };

class Link {
 public:
  explicit Link(LinkSpec spec);

  Time free_at() const { return free_at_; }

  // `start` is free_at() or later.
  [[gnu::always_inline]] void transmit(const Packet& packet, Time start, UnitContext& context) {
    bytes_sent_ += packet.wire_bytes;
    if (slow_path_) [[unlikely]] {
      transmit_on_slow_path(packet, start, context);
      return;
    }
    free_at_ = start + serializer_.time_for(packet.wire_bytes);
    deliver(packet, free_at_ + latency_, context);
  }

  // As transmit(), for a packet that fill(Packet&) writes whole. That saves a copy, which would also have to
  // wait for the many small stores before it.
  [[gnu::always_inline]] void transmit_new(std::uint16_t wire_bytes, Time start, UnitContext& context,
                                           const auto& fill) {
    if (slow_path_) [[unlikely]] {
      Packet& packet = context.scratch;
      fill(packet);
      return transmit(packet, start, context);
    }
    bytes_sent_ += wire_bytes;
    free_at_ = start + serializer_.time_for(wire_bytes);
    const Time arrival = free_at_ + latency_;
    Packet& sent = context.outbox.append(receiver_);
    fill(sent);
    sent.arrival = arrival;
    sent.ingress = ingress_;
  }

  // As transmit(). True if the packet will arrive undamaged, which no device could know: it serves only to
  // leave out repeats that would change nothing.
  bool transmit_intact(const Packet& packet, Time start, UnitContext& context);

  // Sends what the packet that was transmitted last has gathered, unless that packet is lost.
  void transmit_beside(const PathTelemetry& path, UnitContext& context);

  // What the port at this end can tell: a silent fault looks healthy.
  struct Carrier {
    bool up = true;
    Time until = Time::never();
  };
  Carrier carrier(Time now) const;

  // How long the link now takes to send what it sends in `time` at its full rate.
  Time slowed(Time time) const;

  Bytes bytes_sent() const { return Bytes(bytes_sent_); }
  // Not null if a fault lies on this link.
  const std::map<FaultIndex, FaultLosses>* fault_losses() const {
    return slow_path_ ? &slow_path_->fault_losses : nullptr;
  }

  void tap(TapEnd end);
  // The packets recorded since the last call, each with the time at which it was seen as its `arrival`.
  std::vector<Packet> take_tapped();

 private:
  // Only a link with a fault, a tap or a sink has this, so any other is small and costs its packets one test.
  struct SlowPath {
    Ring<Packet>* sink = nullptr;
    LinkCondition condition;
    std::uint64_t random_key = 0;
    bool (*counts_as_packet)(const Packet&) = nullptr;
    LinkState state{.until = Time()};
    std::map<FaultIndex, FaultLosses> fault_losses;
    std::optional<LinkRetry> retry;
    std::optional<Time> last_arrival;
    TapEnd tap = TapEnd::kNone;
    std::vector<Packet> tapped;
  };

  Packet& deliver(const Packet& packet, Time arrival, UnitContext& context) {
    Packet& sent = context.outbox.append(receiver_);
    sent.copy_from(packet);
    sent.arrival = arrival;
    sent.ingress = ingress_;
    return sent;
  }

  // True if the packet will arrive undamaged.
  [[gnu::noinline]] bool transmit_on_slow_path(const Packet& packet, Time start, UnitContext& context);
  [[gnu::noinline]] bool transmit_with_faults(const Packet& packet, Time start, UnitContext& context);
  Time replay_until_intact(const Packet& packet, Time start, Time duration, UnitContext& context);
  std::optional<FaultIndex> fault_that_drops(const Packet& packet, Time start, Time duration);
  std::optional<FaultIndex> fault_that_corrupts(const Packet& packet, Time start) const;
  LinkState::Chance chance_of(const LinkState::Errors& errors, const Packet& packet) const;
  void record_loss(FaultIndex fault, const Packet& packet);

  Time free_at_;
  Serializer serializer_;
  Time latency_;
  UnitId receiver_;
  std::uint32_t ingress_;
  std::int64_t bytes_sent_ = 0;
  std::unique_ptr<SlowPath> slow_path_;
};

}  // namespace weft::fabric
