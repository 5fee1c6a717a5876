#include "network/fabric/packet/buffered_switch.h"

#include <algorithm>

#include "core/containers/deadlines.h"
#include "network/fabric/ports/gated_port.h"
#include "network/fabric/ports/packet_pool.h"

namespace weft::fabric {
namespace {

// Queues count their bytes in 32 bits.
constexpr std::uint32_t kLongestQueue = 0xF0000000;

struct Port : GatedPort {
  Port(BufferedSwitchSpec::Port& spec, Rate rate)
      : GatedPort{Link(std::move(spec.link)), spec.gate},
        serializer(rate),
        leaf_uplink(spec.leaf_uplink),
        ecn(spec.ecn) {}

  Serializer serializer;
  PacketPool::Queue data;
  bool leaf_uplink;
  Time held_since = Time::never();  // data has waited behind the closed gate since then
  Time dropping_until;              // for the watchdog
  EcnRule ecn;
  PortStats stats;
};

class BufferedSwitch final : public Device {
 public:
  explicit BufferedSwitch(BufferedSwitchSpec& spec)
      : loads_(spec.ports.size()),
        deadlines_(static_cast<std::uint32_t>(spec.ports.size())),
        buffer_(spec.buffer),
        routes_(std::move(spec.routes)),
        balancer_(std::move(spec.balancer)),
        watchdog_(spec.watchdog),
        random_key_(spec.random_key) {
    ports_.reserve(spec.ports.size());
    for (BufferedSwitchSpec::Port& port : spec.ports) ports_.emplace_back(port, port.link.rate);
  }

  Time run(std::span<const InboxEntry> inbox, Time end, UnitContext& context) override {
    for (const InboxEntry& arrival : inbox) {
      prefetch_after(arrival, inbox);
      Packet& packet = *arrival.packet;
      advance(packet.arrival, context);
      balancer_.advance(packet.arrival, loads_);
      if (packet.kind == PacketKind::kLinkFrame) [[unlikely]] {
        obey(packet, context);
      } else {
        forward(packet, context);
      }
    }
    advance(end - Time::ps(1), context);
    return deadlines_.earliest();
  }

  Link& link(std::uint32_t port) override { return ports_[port].link; }
  std::uint64_t packets_queued() const override { return pool_.waiting(); }

  PortStats stats(std::uint32_t index, Time now) const override {
    PortStats stats = ports_[index].stats;
    stats.queue = Bytes(ports_[index].data.bytes);
    stats.paused = ports_[index].gate.closed_time(now);
    return stats;
  }

  std::vector<Blockage> blockages(Time since) const override {
    std::vector<Blockage> result;
    for (PortIndex index = 0; index < ports_.size(); ++index) {
      if (ports_[index].held_since > since) continue;
      std::vector<bool> seen(ports_.size());
      pool_.for_each(ports_[index].data, [&](const Packet& packet) {
        if (!seen[packet.ingress]) result.push_back({packet.ingress, index});
        seen[packet.ingress] = true;
      });
    }
    return result;
  }

 private:
  SharedBuffer::Ingress ingress(PortIndex index) { return {index, ports_[index].link}; }

  void reschedule(PortIndex index) {
    deadlines_.set(index, std::min(ports_[index].serve_at, buffer_.renew_at(index)));
  }

  void advance(Time until, UnitContext& context) {
    while (deadlines_.earliest() <= until) {
      const Time now = deadlines_.earliest();
      const PortIndex index = deadlines_.earliest_index();
      balancer_.advance(now, loads_);
      if (buffer_.renew_at(index) <= now) buffer_.renew(ingress(index), now, context);
      if (ports_[index].serve_at <= now) serve(index, now, context);
      reschedule(index);
    }
  }

  void obey(const Packet& packet, UnitContext& context) {
    if (packet.corrupt) {
      ++context.counters.corrupt_drops;
      return;
    }
    ++context.counters.packets_delivered;
    const auto frame = packet.body_as<LinkFrame>();
    if (frame.kind == LinkFrame::Kind::kCreditSync) {
      return buffer_.handle_sync(ingress(packet.ingress), frame.amount, packet.arrival, context);
    }
    ports_[packet.ingress].gate.handle(packet.arrival, frame);
    serve(packet.ingress, packet.arrival, context);
    reschedule(packet.ingress);
  }

  void forward(Packet& packet, UnitContext& context) {
    const Time now = packet.arrival;
    const bool is_data = packet.traffic_class != TrafficClass::kControl;
    const auto choices = routes_.next_hops(packet.ip().destination, now);
    if (choices.empty()) [[unlikely]] {
      if (is_data) buffer_.pass(ingress(packet.ingress), packet.wire_bytes, now, context);
      ++context.counters.no_route_drops;
      return;
    }
    const PortIndex index = balancer_.choose(packet, choices, loads_);
    Port& port = ports_[index];
    if (!is_data) {
      port.send_control(packet, now, context);
    } else if (port.data.empty() && port.can_send_data(now)) {
      send(index, packet, now, context);
      buffer_.pass(ingress(packet.ingress), packet.wire_bytes, now, context);
    } else {
      enqueue(index, packet, context);
    }
  }

  void enqueue(PortIndex index, Packet& packet, UnitContext& context) {
    Port& port = ports_[index];
    const Time now = packet.arrival;
    if (now < port.dropping_until || port.data.bytes > kLongestQueue) [[unlikely]] {
      buffer_.pass(ingress(packet.ingress), packet.wire_bytes, now, context);
      return drop(port,
                  now < port.dropping_until ? context.counters.watchdog_drops : context.counters.queue_drops);
    }
    const Time renewal = buffer_.renew_at(packet.ingress);
    const bool admitted =
        buffer_.admit(ingress(packet.ingress), packet.wire_bytes, port.data.bytes, now, context);
    if (buffer_.renew_at(packet.ingress) != renewal) reschedule(packet.ingress);
    if (!admitted) return drop(port, context.counters.queue_drops);

    if (port.ecn.on_arrival) judge(index, packet, now, context);
    const bool first = port.data.empty();
    pool_.push(port.data, packet);
    loads_[index].queued += port.serializer.time_for(packet.wire_bytes);
    port.stats.peak_queue = std::max(port.stats.peak_queue, Bytes(port.data.bytes));
    if (first) {
      port.serve_when_free(now);
      reschedule(index);
    }
  }

  void judge(PortIndex index, Packet& packet, Time now, UnitContext& context) {
    Port& port = ports_[index];
    if (!port.ecn.marks(port.data.bytes, random_key_ + index, now)) return;
    packet.congestion_experienced = true;
    ++port.stats.ecn_marks;
    ++context.counters.ecn_marks;
  }

  static void drop(Port& port, std::uint64_t& cause) {
    ++port.stats.drops;
    ++cause;
  }

  void serve(PortIndex index, Time now, UnitContext& context) {
    Port& port = ports_[index];
    const auto send_next = [&] {
      port.held_since = Time::never();
      Packet& packet = dequeue(index);
      if (!port.ecn.on_arrival) judge(index, packet, now, context);
      send(index, packet, now, context);
      buffer_.release(ingress(packet.ingress), packet.wire_bytes, now, context);
    };
    port.serve(port.data, now, send_next, [&] { hold(index, now, context); });
  }

  void hold(PortIndex index, Time now, UnitContext& context) {
    Port& port = ports_[index];
    port.held_since = std::min(port.held_since, now);
    if (now < port.held_since + watchdog_) {
      port.serve_at = std::min(port.gate.wait(now, port.link, context), port.held_since + watchdog_);
      return;
    }
    while (!port.data.empty()) {
      const Packet& packet = dequeue(index);
      buffer_.release(ingress(packet.ingress), packet.wire_bytes, now, context);
      drop(port, context.counters.watchdog_drops);
    }
    port.dropping_until = now + watchdog_;
    port.held_since = port.serve_at = Time::never();
  }

  Packet& dequeue(PortIndex index) {
    Packet& packet = pool_.pop(ports_[index].data);
    loads_[index].queued -= ports_[index].serializer.time_for(packet.wire_bytes);
    return packet;
  }

  void send(PortIndex index, const Packet& packet, Time now, UnitContext& context) {
    Port& port = ports_[index];
    ++context.counters.data_packet_hops;
    if (port.leaf_uplink) context.counters.fabric_bytes += packet.payload_bytes;
    port.gate.count_sent(packet.wire_bytes);
    port.link.transmit(packet, now, context);
    loads_[index].sent += port.link.free_at() - now;
  }

  std::vector<Port> ports_;
  std::vector<PortLoad> loads_;
  Deadlines deadlines_;
  PacketPool pool_;
  SharedBuffer buffer_;
  DynamicRoutes routes_;
  Balancer balancer_;
  Time watchdog_;
  std::uint64_t random_key_;
};

}  // namespace

std::unique_ptr<Device> make_buffered_switch(BufferedSwitchSpec spec) {
  return std::make_unique<BufferedSwitch>(spec);
}

}  // namespace weft::fabric
