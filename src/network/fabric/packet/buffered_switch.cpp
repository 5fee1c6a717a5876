#include "network/fabric/packet/buffered_switch.h"

#include <algorithm>

#include "core/classes/by_class.h"
#include "core/containers/deadlines.h"
#include "network/fabric/ports/served_port.h"

namespace weft::fabric {
namespace {

// The ingress of a packet that the switch itself made. It has no account in the shared buffer.
constexpr PortIndex kOwnPacket = ~PortIndex{0};

// What the watchdog knows of one class at one port.
struct Hold {
  Time since = Time::never();  // data has waited behind a closed gate since then
  Time dropping_until;
};

// What the switch keeps for a port beside the port's own state.
struct PortRecord {
  Serializer serializer;
  ByClass<Hold> holds;
};

template <class Routes, bool kWritesTelemetry = false>
class BufferedSwitch final : public Device {
 public:
  BufferedSwitch(BufferedSwitchSpec& spec, Routes routes)
      : loads_(spec.ports.size()),
        aggregation_index_(static_cast<std::uint32_t>(spec.ports.size())),
        deadlines_(aggregation_index_ + (spec.aggregation ? 1 : 0)),
        buffer_(spec.buffer),
        routes_(std::move(routes)),
        balancer_(std::move(spec.balancer)),
        watchdog_(spec.watchdog),
        aggregation_(std::move(spec.aggregation)),
        telemetry_(std::move(spec.telemetry)) {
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
      } else if (kWritesTelemetry && packet.kind == PacketKind::kTelemetry) {
        telemetry_->receive(packet, context);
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
      std::vector<bool> seen(ports_.size());
      for_each_class(ports_[index].backlogged(), [&](ClassId id) {
        if (records_[index].holds.find(id).since > since) return;
        ports_[index].for_each_waiting(id, [&](const Packet& packet) {
          if (packet.ingress == kOwnPacket) return;
          if (!seen[packet.ingress]) result.push_back({packet.ingress, index});
          seen[packet.ingress] = true;
        });
      });
    }
    return result;
  }

 private:
  SharedBuffer::Ingress ingress(PortIndex index, ClassId id) { return {index, ports_[index].link(), id}; }
  SharedBuffer::Ingress ingress(const Packet& packet) { return ingress(packet.ingress, packet.class_id); }

  void reschedule(PortIndex index) {
    deadlines_.set(index, std::min(ports_[index].serve_at(), buffer_.renew_at(index)));
  }

  void advance(Time until, UnitContext& context) {
    while (deadlines_.earliest() <= until) {
      const Time now = deadlines_.earliest();
      const PortIndex index = deadlines_.earliest_index();
      balancer_.advance(now, loads_);
      if (index == aggregation_index_) [[unlikely]] {
        send_aggregated(now, context);
        continue;
      }
      if (buffer_.renew_at(index) <= now) buffer_.renew(index, ports_[index].link(), now, context);
      if (ports_[index].serve_at() <= now) serve(index, now, context);
      reschedule(index);
    }
  }

  [[gnu::noinline]] void handle_frame(const Packet& packet, UnitContext& context) {
    const std::optional<LinkFrame> frame = receive_link_frame(packet, context);
    if (!frame) return;
    if (frame->kind == LinkFrame::Kind::kCreditSync) {
      return buffer_.handle_sync(ingress(packet.ingress, frame->class_id), frame->amount, packet.arrival,
                                 context);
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

  [[gnu::noinline]] void send_aggregated(Time now, UnitContext& context) {
    aggregation_->handle_timeouts(now, context.counters);
    for (auto& [index, packet] : aggregation_->outgoing()) {
      packet.ingress = kOwnPacket;
      if (packet.code_point == CodePoint::kControl) {
        ports_[index].offer_control(packet, now, context);
      } else {
        store(index, packet, now, context);
      }
    }
    aggregation_->outgoing().clear();
    deadlines_.set(aggregation_index_, aggregation_->deadline());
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
      if (port.offer_control(packet, now, context) && kWritesTelemetry)
        telemetry_->pass(packet, index, port, context);
    } else if (port.can_send_at_once(packet, now)) {
      port.count_hop(packet, context);
      port.send_data(packet, now, context);
      if constexpr (kWritesTelemetry) telemetry_->pass(packet, index, port, context);
      loads_[index].sent += port.free_at() - now;
      pass(packet, context);
    } else {
      enqueue(index, packet, context);
    }
  }

  // For data that takes no room in the buffer. Its sender must still get its credit back.
  void pass(const Packet& packet, UnitContext& context) {
    buffer_.pass(ingress(packet), packet.wire_bytes, packet.arrival, context);
  }

  void enqueue(PortIndex index, Packet& packet, UnitContext& context) {
    ServedPort& port = ports_[index];
    const Time now = packet.arrival;
    if (now < records_[index].holds[packet.class_id].dropping_until) [[unlikely]] {
      port.drop(context.counters.watchdog_drops);
      return pass(packet, context);
    }
    if (!port.admit(packet, now, context)) return pass(packet, context);

    const Time renewal = buffer_.renew_at(packet.ingress);
    const bool admitted =
        buffer_.admit(ingress(packet), packet.wire_bytes, port.queued_bytes(packet.class_id), now, context);
    if (buffer_.renew_at(packet.ingress) != renewal) reschedule(packet.ingress);
    if (!admitted) return port.drop(context.counters.queue_drops);
    store(index, packet, now, context);
  }

  void store(PortIndex index, const Packet& packet, Time now, UnitContext& context) {
    ServedPort& port = ports_[index];
    if (port.wake_for(packet, now)) deadlines_.bring_forward(index, port.serve_at());
    Packet& stored = port.enqueue(pool_, packet, now, context);
    if constexpr (kWritesTelemetry) telemetry_->keep(stored, packet);
    loads_[index].queued += records_[index].serializer.time_for(packet.wire_bytes);
  }

  void serve(PortIndex index, Time now, UnitContext& context) {
    ServedPort& port = ports_[index];
    const auto on_sent = [&](const Packet& packet) {
      records_[index].holds[packet.class_id].since = Time::never();
      if constexpr (kWritesTelemetry) telemetry_->send_kept(packet, index, port, now, context);
      port.count_hop(packet, context);
      loads_[index].sent += port.free_at() - now;
      release(index, packet, now, context);
      if (port.class_count() > 1) hold(index, now, context);
    };
    port.serve(pool_, now, context, on_sent, [&] { return hold(index, now, context); });
  }

  // For a packet that leaves the queue of port `index`.
  void release(PortIndex index, const Packet& packet, Time now, UnitContext& context) {
    loads_[index].queued -= records_[index].serializer.time_for(packet.wire_bytes);
    if (packet.ingress != kOwnPacket) buffer_.release(ingress(packet), packet.wire_bytes, now, context);
  }

  // Looks after the port's classes that have data and are held. Returns when to look at them again.
  [[gnu::noinline]] Time hold(PortIndex index, Time now, UnitContext& context) {
    ServedPort& port = ports_[index];
    Time again = Time::never();
    for_each_class(port.backlogged(), [&](ClassId id) {
      Hold& held = records_[index].holds[id];
      held.since = port.is_open(id, now) ? Time::never() : std::min(held.since, now);
      if (held.since == Time::never()) return;
      if (now < held.since + watchdog_) {
        again = std::min({again, port.wait(class_bit(id), now, context), held.since + watchdog_});
        return;
      }
      port.for_each_waiting(id, [&](const Packet& packet) {
        if constexpr (kWritesTelemetry) telemetry_->forget(packet);
        release(index, packet, now, context);
      });
      port.flush(pool_, id, context.counters.watchdog_drops);
      held = {.dropping_until = now + watchdog_};
    });
    return again;
  }

  std::vector<ServedPort> ports_;
  std::vector<PortRecord> records_;
  std::vector<PortLoad> loads_;
  std::uint32_t aggregation_index_;  // of the aggregation node's deadline, after those of the ports
  Deadlines deadlines_;
  PacketPool pool_;
  SharedBuffer buffer_;
  Routes routes_;
  Balancer balancer_;
  Time watchdog_;
  std::unique_ptr<AggregationNode> aggregation_;
  std::unique_ptr<TelemetryWriter> telemetry_;
};

}  // namespace

std::unique_ptr<Device> make_buffered_switch(BufferedSwitchSpec spec) {
  // Telemetry is for one hashed path, and so comes with a routing protocol.
  if (spec.telemetry) {
    return std::make_unique<BufferedSwitch<DynamicRoutes, true>>(
        spec, std::move(std::get<DynamicRoutes>(spec.routes)));
  }
  return std::visit(
      [&]<class Routes>(Routes& routes) -> std::unique_ptr<Device> {
        return std::make_unique<BufferedSwitch<Routes>>(spec, std::move(routes));
      },
      spec.routes);
}

}  // namespace weft::fabric
