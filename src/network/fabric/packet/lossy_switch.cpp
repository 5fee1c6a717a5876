#include "network/fabric/packet/lossy_switch.h"

#include <algorithm>

namespace weft::fabric {
namespace {

template <class Router>
class LossySwitch final : public Device {
 public:
  LossySwitch(std::vector<QueuedPortSpec>& ports, Router router) : router_(std::move(router)) {
    ports_.reserve(ports.size());
    for (QueuedPortSpec& port : ports) ports_.emplace_back(std::move(port));
  }

  [[gnu::flatten]] Time run(std::span<const InboxEntry> inbox, Time end, UnitContext& context) override {
    if (inbox.size() >= ports_.size()) prefetch_all(ports_);
    pool_.prefetch_for(inbox.size());
    for (const InboxEntry& arrival : inbox) {
      prefetch_after(arrival, inbox);
      forward(*arrival.packet, context);
    }

    Time deadline = Time::never();
    std::erase_if(backlogged_, [&](QueuedPort* port) {
      port->drain(pool_, end - Time::ps(1), context);
      port->listed = !port->idle();
      if (port->listed) deadline = std::min(deadline, port->free_at());
      return !port->listed;
    });
    return deadline;
  }

  Link& link(std::uint32_t port) override { return ports_[port].link(); }
  PortStats stats(std::uint32_t port, Time now) const override { return ports_[port].stats(now); }
  std::uint64_t packets_queued() const override { return pool_.waiting(); }

 private:
  void forward(Packet& packet, UnitContext& context) {
    const PortIndex index = router_.route(packet);
    if (index == kNoRoute) [[unlikely]] {
      ++context.counters.no_route_drops;
      return;
    }
    QueuedPort& port = ports_[index];
    const Time now = packet.arrival;
    port.drain(pool_, now, context);
    if (packet.code_point == CodePoint::kControl) {
      port.offer_control(packet, now, context);
    } else if (port.free_at() <= now) {
      // Nothing waits and nothing is ever held, so there is no turn to take.
      port.count_hop(packet, context);
      port.link().transmit(packet, now, context);
    } else if (port.admit(packet, now, context)) {
      port.enqueue(pool_, packet, now, context);
      if (!std::exchange(port.listed, true)) backlogged_.push_back(&port);
    }
  }

  Router router_;
  std::vector<QueuedPort> ports_;
  std::vector<QueuedPort*> backlogged_;
  PacketPool pool_;
};

}  // namespace

std::unique_ptr<Device> make_lossy_switch(LossySwitchSpec spec) {
  return std::visit(
      [&]<class Router>(Router& router) -> std::unique_ptr<Device> {
        return std::make_unique<LossySwitch<Router>>(spec.ports, std::move(router));
      },
      spec.router);
}

}  // namespace weft::fabric
