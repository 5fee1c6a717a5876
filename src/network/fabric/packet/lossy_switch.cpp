#include "network/fabric/packet/lossy_switch.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "network/fabric/packet/dense_srv6_router.h"

namespace weft::fabric {
namespace {

template <class Router>
class LossySwitch final : public Device {
 public:
  LossySwitch(std::vector<QueuedPortSpec>& ports, Router router)
      : router_(std::move(router)), masks_(divide_up<std::size_t>(ports.size(), 64)) {
    ports_.reserve(ports.size());
    for (QueuedPortSpec& port : ports) ports_.emplace_back(std::move(port));
  }

  [[gnu::flatten]] Time run(std::span<const InboxEntry> inbox, Time end, UnitContext& context) override {
    if (context.lists.size() < ports_.size()) context.lists.resize(ports_.size());
    const InboxEntry** const arrivals = context.lists.data();
    const Time last = end - Time::ps(1);
    route(inbox, arrivals, context);
    Time deadline = Time::never();
    for (std::size_t word = 0; word < masks_.size(); ++word) {
      QueuedPort* const ports = &ports_[word * 64];
      auto& [with_arrivals, backlogged] = masks_[word];
      // In a short window most queues have nothing due. Finding the others without a branch is much quicker.
      std::uint64_t due = std::exchange(with_arrivals, 0);
      for (std::uint64_t left = backlogged & ~due; left != 0; left &= left - 1) {
        const Time free_at = ports[std::countr_zero(left)].free_at();
        const std::int64_t is_due = free_at <= last ? 1 : 0;
        due |= left & -left & static_cast<std::uint64_t>(-is_due);
        deadline = std::min(deadline, free_at + Time::never() * is_due);
      }
      backlogged &= ~due;
      for (; due != 0; due &= due - 1) {
        const auto bit = static_cast<unsigned>(std::countr_zero(due));
        run_port(ports[bit], std::exchange(arrivals[word * 64 + bit], nullptr), last, context);
        const std::int64_t is_idle = ports[bit].idle() ? 1 : 0;
        backlogged |= static_cast<std::uint64_t>(1 - is_idle) << bit;
        deadline = std::min(deadline, ports[bit].free_at() + Time::never() * is_idle);
      }
    }
    return deadline;
  }

  void prefetch_state(std::size_t arrivals) const override {
    QueuedPort::prefetch_ports(ports_, pool_, arrivals);
  }

  Link& link(std::uint32_t port) override { return ports_[port].link(); }
  PortStats stats(std::uint32_t port, Time now) const override { return ports_[port].stats(now); }
  std::uint64_t packets_queued() const override { return pool_.waiting(); }

 private:
  // One bit for each of 64 ports.
  struct Masks {
    std::uint64_t with_arrivals = 0;
    std::uint64_t backlogged = 0;
  };

  // Makes a list of the arrivals for each port.
  [[gnu::noinline, gnu::flatten]] void route(std::span<const InboxEntry> inbox, const InboxEntry** first,
                                             UnitContext& context) {
    // With many packets for each port, nearly all have some, and it is cheaper to take that all do.
    const bool marks_each = inbox.size() < ports_.size() * 2;
    for (const InboxEntry& arrival : std::views::reverse(inbox)) {
      const PortIndex index = router_.route(*arrival.packet);
      if (index == kNoRoute) [[unlikely]] {
        ++context.counters.no_route_drops;
        continue;
      }
      arrival.next = std::exchange(first[index], &arrival);
      if (marks_each) masks_[index / 64].with_arrivals |= std::uint64_t{1} << index % 64;
    }
    if (marks_each || ports_.empty()) return;
    for (Masks& masks : masks_) masks.with_arrivals = ~std::uint64_t{0};
    masks_.back().with_arrivals >>= masks_.size() * 64 - ports_.size();
  }

  // `last` is the last instant of the window.
  void run_port(QueuedPort& port, const InboxEntry* next, Time last, UnitContext& context) {
    for (;;) {
      port.drain(pool_, next == nullptr ? last : next->packet->arrival, context);
      if (next == nullptr) return;
      Packet& packet = *std::exchange(next, next->next)->packet;
      if (packet.code_point == CodePoint::kControl) {
        port.offer_control(packet, packet.arrival, context);
      } else if (!port.try_offer(pool_, packet, next == nullptr ? last : next->packet->arrival, context)) {
        offer(port, packet, context);
      }
    }
  }

  [[gnu::noinline]] void offer(QueuedPort& port, Packet& packet, UnitContext& context) {
    const Time now = packet.arrival;
    if (port.free_at() <= now) {
      // Nothing waits and nothing is ever held, so there is no turn to take.
      port.count_hop(packet, context);
      port.link().transmit(packet, now, context);
    } else if (port.admit(packet, now, context)) {
      port.enqueue(pool_, packet, now, context);
    }
  }

  Router router_;
  std::vector<QueuedPort> ports_;
  std::vector<Masks> masks_;
  PacketPool pool_;
};

}  // namespace

std::unique_ptr<Device> make_lossy_switch(LossySwitchSpec spec) {
  const auto* srv6 = std::get_if<Srv6Router>(&spec.router);
  if (srv6 != nullptr && DenseSrv6Router::suits(srv6->table))
    return std::make_unique<LossySwitch<DenseSrv6Router>>(spec.ports, DenseSrv6Router(srv6->table));
  return std::visit(
      [&]<class Router>(Router& router) -> std::unique_ptr<Device> {
        return std::make_unique<LossySwitch<Router>>(spec.ports, std::move(router));
      },
      spec.router);
}

}  // namespace weft::fabric
