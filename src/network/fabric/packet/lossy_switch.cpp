#include "network/fabric/packet/lossy_switch.h"

#include <algorithm>

#include "network/fabric/ports/packet_pool.h"

namespace weft::fabric {
namespace {

struct alignas(64) LossyPort {
  LossyPort(LinkSpec spec, const QueuePolicy& queue_policy)
      : longest_control_wait(spec.rate.time_for(Bytes(queue_policy.priority_limit))),
        link(std::move(spec)),
        leaf_uplink(queue_policy.leaf_uplink),
        policy(queue_policy) {}

  // A packet that need not wait touches only the first cache line.
  Time longest_control_wait;
  Link link;
  std::uint32_t waiting = 0;
  bool leaf_uplink;
  bool listed = false;  // among the backlogged ports

  PacketPool::Queue data;
  PacketPool::Queue trimmed;

  std::int32_t trimmed_credit = 0;  // bytes by which data is ahead while both wait
  std::uint32_t peak_queue = 0;
  QueuePolicy policy;
  std::uint64_t ecn_marks = 0;
  std::uint64_t trims = 0;
  std::uint64_t drops = 0;
};

template <class Router>
class LossySwitch final : public Device {
 public:
  LossySwitch(LossySwitchSpec& spec, Router router)
      : router_(std::move(router)),
        trimmed_wire_bytes_(spec.trimmed_wire_bytes),
        random_key_(spec.random_key) {
    ports_.reserve(spec.ports.size());
    for (LossySwitchSpec::Port& port : spec.ports) ports_.emplace_back(std::move(port.link), port.policy);
  }

  Time run(std::span<const InboxEntry> inbox, Time end, UnitContext& context) override {
    for (const InboxEntry& arrival : inbox) {
      prefetch_after(arrival, inbox);
      forward(*arrival.packet, context);
    }

    Time deadline = Time::never();
    std::erase_if(backlogged_, [&](LossyPort* port) {
      drain(*port, end - Time::ps(1), context);
      port->listed = port->waiting != 0;
      if (port->listed) deadline = std::min(deadline, port->link.free_at());
      return !port->listed;
    });
    return deadline;
  }

  Link& link(std::uint32_t port) override { return ports_[port].link; }
  PortStats stats(std::uint32_t index, Time /*now*/) const override {
    const LossyPort& port = ports_[index];
    return {Bytes(port.data.bytes), Bytes(port.peak_queue), Time(), port.ecn_marks, port.trims, port.drops};
  }
  std::uint64_t packets_queued() const override { return pool_.waiting(); }

 private:
  void forward(Packet& packet, UnitContext& context) {
    const PortIndex index = router_.route(packet);
    if (index == kNoRoute) [[unlikely]] {
      ++context.counters.no_route_drops;
      return;
    }
    LossyPort& port = ports_[index];
    const Time now = packet.arrival;
    drain(port, now, context);
    if (port.link.free_at() <= now) {
      send(port, packet, now, context);
    } else if (packet.traffic_class != TrafficClass::kControl) {
      enqueue(port, packet, context);
    } else if (port.link.free_at() - now < port.longest_control_wait) {
      // Nothing can overtake it, so its turn is known already.
      port.link.transmit(packet, port.link.free_at(), context);
    } else {
      drop(port, context);
    }
  }

  static void send(LossyPort& port, const Packet& packet, Time start, UnitContext& context) {
    if (packet.kind == PacketKind::kWrite && !is_trimmed(packet.traffic_class)) {
      ++context.counters.data_packet_hops;
      if (port.leaf_uplink) context.counters.fabric_bytes += packet.payload_bytes;
    }
    port.link.transmit(packet, start, context);
  }

  // Starts every packet whose turn comes at `until` or before.
  void drain(LossyPort& port, Time until, UnitContext& context) {
    for (; port.waiting != 0 && port.link.free_at() <= until; --port.waiting) {
      send(port, dequeue(port, context), port.link.free_at(), context);
    }
  }

  Packet& dequeue(LossyPort& port, UnitContext& context) {
    if (!port.trimmed.empty()) [[unlikely]] {
      if (port.data.empty()) return pool_.pop(port.trimmed);
      if (port.trimmed_credit >= 0) {
        port.trimmed_credit -= pool_.front(port.trimmed).wire_bytes;
        return pool_.pop(port.trimmed);
      }
      port.trimmed_credit += pool_.front(port.data).wire_bytes;
    }
    Packet& packet = pool_.pop(port.data);
    if (!port.policy.ecn.on_arrival) judge(port, packet, port.link.free_at(), context);
    return packet;
  }

  void judge(LossyPort& port, Packet& packet, Time now, UnitContext& context) const {
    if (!port.policy.ecn.marks(port.data.bytes, key_of(port), now)) return;
    packet.congestion_experienced = true;
    ++port.ecn_marks;
    ++context.counters.ecn_marks;
  }

  static void drop(LossyPort& port, UnitContext& context) {
    ++port.drops;
    ++context.counters.queue_drops;
  }

  void enqueue(LossyPort& port, Packet& packet, UnitContext& context) {
    PacketPool::Queue* queue = admit(port, packet, context);
    if (queue == nullptr) return drop(port, context);
    if (port.policy.ecn.on_arrival && queue == &port.data) judge(port, packet, packet.arrival, context);
    pool_.push(*queue, packet);
    ++port.waiting;
    port.peak_queue = std::max(port.peak_queue, port.data.bytes);
    if (!std::exchange(port.listed, true)) backlogged_.push_back(&port);
  }

  std::uint64_t key_of(const LossyPort& port) const {
    return random_key_ + static_cast<std::uint64_t>(&port - ports_.data());
  }

  // The limit wanders by an eighth either way. With a sharp one and clocks that never drift, a sender whose
  // packets happen to arrive just after departures would take every place that comes free.
  bool has_room(const LossyPort& port, Time now) const {
    const std::uint32_t limit = port.policy.data_limit;
    const std::uint32_t least = limit - limit / 8;
    if (port.data.bytes < least) return true;
    return port.data.bytes <
           least + bits_below(mix(~key_of(port), static_cast<std::uint64_t>(now.in_ps())), limit / 4);
  }

  // The queue that takes the packet, trimmed if need be, or null.
  PacketPool::Queue* admit(LossyPort& port, Packet& packet, UnitContext& context) const {
    const QueuePolicy& policy = port.policy;
    const bool whole = !is_trimmed(packet.traffic_class);
    if (whole && has_room(port, packet.arrival)) return &port.data;
    if (packet.traffic_class == TrafficClass::kData || port.trimmed.bytes >= policy.priority_limit)
      return nullptr;
    if (whole) {
      packet.traffic_class = policy.faces_nic ? TrafficClass::kTrimmedLastHop : TrafficClass::kTrimmed;
      packet.wire_bytes = std::min(packet.wire_bytes, trimmed_wire_bytes_);
      ++port.trims;
      ++context.counters.trims;
    }
    return &port.trimmed;
  }

  Router router_;
  std::vector<LossyPort> ports_;
  std::vector<LossyPort*> backlogged_;
  PacketPool pool_;
  std::uint16_t trimmed_wire_bytes_;
  std::uint64_t random_key_;
};

}  // namespace

std::unique_ptr<Device> make_lossy_switch(LossySwitchSpec spec) {
  return std::visit(
      [&]<class Router>(Router& router) -> std::unique_ptr<Device> {
        return std::make_unique<LossySwitch<Router>>(spec, std::move(router));
      },
      spec.router);
}

}  // namespace weft::fabric
