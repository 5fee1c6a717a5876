#include "network/fabric/packet/buffered_switch.h"

#include <algorithm>

#include "core/containers/deadlines.h"
#include "network/fabric/ports/served_port.h"

namespace weft::fabric {
namespace {

// The ingress of a packet that the switch itself made. It has no account in the shared buffer.
constexpr PortIndex kOwnPacket = ~PortIndex{0};

// What the switch keeps for a port beside the port's own state.
struct PortRecord {
  Serializer serializer;
  Time held_since = Time::never();  // data has waited behind a closed gate since then
  Time dropping_until;              // by order of the watchdog
};

template <class Routes>
class BufferedSwitch final : public Device {
 public:
  BufferedSwitch(BufferedSwitchSpec& spec, Routes routes)
      : loads_(spec.ports.size()),
        deadlines_(static_cast<std::uint32_t>(spec.ports.size()) + (spec.aggregation ? 1 : 0)),
        buffer_(spec.buffer),
        routes_(std::move(routes)),
        balancer_(std::move(spec.balancer)),
        watchdog_(spec.watchdog),
        aggregation_(std::move(spec.aggregation)) {
    ports_.reserve(spec.ports.size());
    records_.reserve(spec.ports.size());
    for (QueuedPortSpec& port : spec.ports) {
      records_.push_back({Serializer(port.port.link.rate)});
      ports_.emplace_back(std::move(port));
    }
  }

  [[gnu::flatten]] Time run(std::span<const InboxEntry> inbox, Time end, UnitContext& context) override {
    for (const InboxEntry& arrival : inbox) {
      prefetch_after(arrival, inbox);
      Packet& packet = *arrival.packet;
      advance(packet.arrival, context);
      balancer_.advance(packet.arrival, loads_);
      if (packet.kind == PacketKind::kLinkFrame) [[unlikely]] {
        handle_frame(packet, context);
      } else if (!aggregation_ || !aggregate(packet, context)) {
        forward(packet, context);
      }
    }
    advance(end - Time::ps(1), context);
    return deadlines_.earliest();
  }

  void prefetch_state(std::size_t arrivals) const override {
    QueuedPort::prefetch_ports(ports_, pool_, arrivals);
  }

  Link& link(std::uint32_t port) override { return ports_[port].link(); }
  PortStats stats(std::uint32_t port, Time now) const override { return ports_[port].stats(now); }
  std::uint64_t packets_queued() const override { return pool_.waiting(); }

  std::vector<BufferDependency> buffer_dependencies(Time since) const override {
    std::vector<BufferDependency> result;
    for (PortIndex index = 0; index < ports_.size(); ++index) {
      if (records_[index].held_since > since) continue;
      std::vector<bool> seen(ports_.size());
      ports_[index].for_each_waiting([&](const Packet& packet) {
        if (packet.ingress == kOwnPacket) return;
        if (!seen[packet.ingress]) result.push_back({packet.ingress, index});
        seen[packet.ingress] = true;
      });
    }
    return result;
  }

 private:
  SharedBuffer::Ingress ingress(PortIndex index) { return {index, ports_[index].link()}; }

  void reschedule(PortIndex index) {
    deadlines_.set(index, std::min(ports_[index].serve_at(), buffer_.renew_at(index)));
  }

  void advance(Time until, UnitContext& context) {
    while (deadlines_.earliest() <= until) {
      const Time now = deadlines_.earliest();
      const PortIndex index = deadlines_.earliest_index();
      balancer_.advance(now, loads_);
      if (index == ports_.size()) [[unlikely]] {
        send_aggregated(now, context);
        continue;
      }
      if (buffer_.renew_at(index) <= now) buffer_.renew(ingress(index), now, context);
      if (ports_[index].serve_at() <= now) serve(index, now, context);
      reschedule(index);
    }
  }

  [[gnu::noinline]] void handle_frame(const Packet& packet, UnitContext& context) {
    const std::optional<LinkFrame> frame = receive_link_frame(packet, context);
    if (!frame) return;
    if (frame->kind == LinkFrame::Kind::kCreditSync) {
      return buffer_.handle_sync(ingress(packet.ingress), frame->amount, packet.arrival, context);
    }
    ports_[packet.ingress].handle_frame(packet.arrival, *frame);
    serve(packet.ingress, packet.arrival, context);
    reschedule(packet.ingress);
  }

  [[gnu::noinline]] bool aggregate(const Packet& packet, UnitContext& context) {
    if (!aggregation_->take(packet, context.counters)) return false;
    if (packet.code_point != CodePoint::kControl) pass(packet, context);
    send_aggregated(packet.arrival, context);
    return true;
  }

  // The aggregation node's deadline follows those of the ports.
  [[gnu::noinline]] void send_aggregated(Time now, UnitContext& context) {
    aggregation_->handle_timeouts(now, context.counters);
    for (auto& [index, packet] : aggregation_->outgoing()) {
      packet.ingress = kOwnPacket;
      packet.code_point == CodePoint::kControl ? ports_[index].offer_control(packet, now, context)
                                               : store(index, packet, now, context);
    }
    aggregation_->outgoing().clear();
    deadlines_.set(static_cast<std::uint32_t>(ports_.size()), aggregation_->deadline());
  }

  PortIndex route(Packet& packet) {
    if constexpr (std::is_same_v<Routes, DynamicRoutes>) {
      const auto choices = routes_.next_hops(packet.ip().destination, packet.arrival);
      if (choices.empty()) [[unlikely]] {
        return kNoRoute;
      }
      return balancer_.choose(packet, choices, loads_);
    } else {
      return std::visit([&](const auto& router) { return router.route(packet); }, routes_);
    }
  }

  void forward(Packet& packet, UnitContext& context) {
    const Time now = packet.arrival;
    const bool is_data = packet.code_point != CodePoint::kControl;
    const PortIndex index = route(packet);
    if (index == kNoRoute) [[unlikely]] {
      if (is_data) pass(packet, context);
      ++context.counters.no_route_drops;
      return;
    }
    ServedPort& port = ports_[index];
    if (!is_data) {
      port.offer_control(packet, now, context);
    } else if (port.can_send_at_once(packet, now)) {
      port.count_hop(packet, context);
      port.send_data(packet, now, context);
      loads_[index].sent += port.free_at() - now;
      pass(packet, context);
    } else {
      enqueue(index, packet, context);
    }
  }

  // For data that takes no room in the buffer. Its sender must still get its credit back.
  void pass(const Packet& packet, UnitContext& context) {
    buffer_.pass(ingress(packet.ingress), packet.wire_bytes, packet.arrival, context);
  }

  void enqueue(PortIndex index, Packet& packet, UnitContext& context) {
    ServedPort& port = ports_[index];
    const Time now = packet.arrival;
    if (now < records_[index].dropping_until) [[unlikely]] {
      port.drop(context.counters.watchdog_drops);
      return pass(packet, context);
    }
    if (!port.admit(packet, now, context)) return pass(packet, context);

    const Time renewal = buffer_.renew_at(packet.ingress);
    const bool admitted = buffer_.admit(ingress(packet.ingress), packet.wire_bytes,
                                        port.queued_bytes(packet.class_id), now, context);
    if (buffer_.renew_at(packet.ingress) != renewal) reschedule(packet.ingress);
    if (!admitted) return port.drop(context.counters.queue_drops);
    store(index, packet, now, context);
  }

  void store(PortIndex index, const Packet& packet, Time now, UnitContext& context) {
    ServedPort& port = ports_[index];
    if (port.wake_for(packet, now)) deadlines_.bring_forward(index, port.serve_at());
    port.enqueue(pool_, packet, now, context);
    loads_[index].queued += records_[index].serializer.time_for(packet.wire_bytes);
  }

  void serve(PortIndex index, Time now, UnitContext& context) {
    ServedPort& port = ports_[index];
    const auto on_sent = [&](const Packet& packet) {
      records_[index].held_since = Time::never();
      port.count_hop(packet, context);
      loads_[index].sent += port.free_at() - now;
      release(index, packet, now, context);
    };
    port.serve(pool_, now, context, on_sent, [&] { return hold(index, now, context); });
  }

  // For a packet that leaves the queue of port `index`.
  void release(PortIndex index, const Packet& packet, Time now, UnitContext& context) {
    loads_[index].queued -= records_[index].serializer.time_for(packet.wire_bytes);
    if (packet.ingress != kOwnPacket)
      buffer_.release(ingress(packet.ingress), packet.wire_bytes, now, context);
  }

  // For a port whose data is held. Returns when to look at it again.
  [[gnu::noinline]] Time hold(PortIndex index, Time now, UnitContext& context) {
    ServedPort& port = ports_[index];
    PortRecord& record = records_[index];
    record.held_since = std::min(record.held_since, now);
    if (now < record.held_since + watchdog_)
      return std::min(port.wait(port.backlogged(), now, context), record.held_since + watchdog_);

    port.for_each_waiting([&](const Packet& packet) { release(index, packet, now, context); });
    port.flush(pool_, context.counters.watchdog_drops);
    record.dropping_until = now + watchdog_;
    record.held_since = Time::never();
    return Time::never();
  }

  std::vector<ServedPort> ports_;
  std::vector<PortRecord> records_;
  std::vector<PortLoad> loads_;
  Deadlines deadlines_;
  PacketPool pool_;
  SharedBuffer buffer_;
  Routes routes_;
  Balancer balancer_;
  Time watchdog_;
  std::unique_ptr<AggregationNode> aggregation_;
};

}  // namespace

std::unique_ptr<Device> make_buffered_switch(BufferedSwitchSpec spec) {
  return std::visit(
      [&]<class Routes>(Routes& routes) -> std::unique_ptr<Device> {
        return std::make_unique<BufferedSwitch<Routes>>(spec, std::move(routes));
      },
      spec.routes);
}

}  // namespace weft::fabric
