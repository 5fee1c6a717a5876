// A group of hosts with one kind of NIC: the order in which its packets, NICs and programs get their turns.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "core/containers/deadlines.h"
#include "sim/host/host_group.h"

namespace weft::sim {

template <class Nic>
class HostsWith final : public HostGroup {
 public:
  HostsWith(const workload::Workload& workload, std::vector<GpuId> gpus, std::span<Goodput> goodput,
            std::vector<Nic> nics)
      : HostGroup(workload, std::move(gpus), goodput),
        nics_(std::move(nics)),
        deadlines_(nics_.size() == 1
                       ? nullptr
                       : std::make_unique<Deadlines>(static_cast<std::uint32_t>(nics_.size()))) {
    // A GSP in a NIC has keep-alives to send whether or not it has traffic.
    for (std::uint32_t nic = 0; deadlines_ && nic < nics_.size(); ++nic)
      deadlines_->set(nic, nics_[nic].deadline());
  }

  Time run(std::span<const InboxEntry> inbox, Time end, UnitContext& context) override {
    NicOutput output = output_for(context);
    if constexpr (requires { &Nic::prefetch_qp; }) {
      if (nics_.front().has_many_qps()) prefetch_connections(inbox, end);
    }
    return nics_.size() == 1 ? run_with(OneNic(nics_.front()), inbox, end, output)
                             : run_with(SeveralNics(nics_, *deadlines_), inbox, end, output);
  }

  void prefetch_state(std::size_t arrivals) const override {
    // In a large group each NIC may have only one packet.
    if (arrivals < nics_.size() * kPacketsWorthAPrefetch) return;
    for (const Nic& nic : nics_) nic.prefetch_state();
  }

  fabric::Link& link(std::uint32_t port) override { return nics_[port / kMaxPlanes].link(port % kMaxPlanes); }

  fabric::PortStats stats(std::uint32_t port, Time now) const override {
    return {.paused = nics_[port / kMaxPlanes].paused_time(port % kMaxPlanes, now)};
  }
  FlowState flow_state(std::uint32_t nic, ConnectionId connection, Time now) const override {
    return nics_[nic].flow_state(connection, now);
  }

  // Only a NIC with a GSP in it queues packets.
  std::uint64_t packets_queued() const override {
    std::uint64_t count = 0;
    if constexpr (requires { &Nic::packets_queued; }) {
      for (const Nic& nic : nics_) count += nic.packets_queued();
    }
    return count;
  }
  fabric::SchedulingStats scheduling() const override {
    fabric::SchedulingStats whole;
    if constexpr (requires { &Nic::scheduling; }) {
      for (const Nic& nic : nics_) merge(whole, nic.scheduling());
    }
    return whole;
  }

  void list_unfinished(std::vector<Unfinished>& into) const override {
    for (const Nic& nic : nics_) nic.list_unfinished(into);
    list_scale_up_unfinished(into);
  }

 private:
  static constexpr std::size_t kPacketsWorthAPrefetch = 3;

  // Two ways to find the NIC that is due first.
  class OneNic {
   public:
    explicit OneNic(Nic& nic) : nic_(nic) {}
    Nic& operator[](std::uint32_t /*index*/) const { return nic_; }
    Time earliest() const { return nic_.deadline(); }
    std::uint32_t earliest_index() const { return 0; }
    void update(std::uint32_t /*index*/) const {}

   private:
    Nic& nic_;
  };
  class SeveralNics {
   public:
    SeveralNics(std::span<Nic> nics, Deadlines& deadlines) : nics_(nics), deadlines_(deadlines) {}
    Nic& operator[](std::uint32_t index) const { return nics_[index]; }
    Time earliest() const { return deadlines_.earliest(); }
    std::uint32_t earliest_index() const { return deadlines_.earliest_index(); }
    void update(std::uint32_t index) const { deadlines_.set(index, nics_[index].deadline()); }

   private:
    std::span<Nic> nics_;
    Deadlines& deadlines_;
  };

  // With many connections, each packet and timer needs state of its own that is no longer in cache.
  void prefetch_connections(std::span<const InboxEntry> inbox, Time end) const {
    thread_local std::vector<const Packet*> packets;
    thread_local std::vector<Upcoming> events;
    packets.clear();
    events.clear();
    for (const InboxEntry& arrival : inbox) {
      const Packet& packet = *arrival.packet;
      if (packet.kind == PacketKind::kLinkFrame) continue;
      if (Nic::ends_transfer(packet)) events.push_back({packet.connection});
      if (!packets.empty() && packets.back()->connection == packet.connection) continue;
      packets.push_back(&packet);
      prefetch_qp(packet, PrefetchStage::kConnection);
    }
    list_wakes_before(end, events);
    for (int stage = 0; stage < workload::Program::kPrefetchStages; ++stage) {
      if (stage < 2) {
        for (const Packet* packet : packets)
          prefetch_qp(*packet, stage == 0 ? PrefetchStage::kSlot : PrefetchStage::kQp);
      }
      prefetch_programs(events, stage);
    }
    // The connections that timers will post on, whose records have come by now.
    for (const Upcoming& each : events) {
      if (each.event.will_send_on && nics_.size() == 1)
        nics_.front().prefetch_qp(id_of(each.job, *each.event.will_send_on), true, PrefetchStage::kSlot);
    }
  }
  void prefetch_qp(const Packet& packet, PrefetchStage stage) const {
    nics_[packet.ingress / kMaxPlanes].prefetch_qp(packet.connection, packet.to_requestor, stage);
  }

  // Programs go first, so that flows that start together take turns. Then come the NICs, and then the
  // packets.
  Time run_with(const auto& nics, std::span<const InboxEntry> inbox, Time end, NicOutput& output) {
    for (auto next = inbox.begin();; ++next) {
      const Time until = next == inbox.end() ? end - Time::ps(1) : next->packet->arrival;
      for (Time due = nics.earliest(); std::min(due, next_wake()) <= until; due = nics.earliest()) {
        if (next_wake() <= due) {
          wake(output);
          continue;
        }
        const std::uint32_t nic = nics.earliest_index();
        nics[nic].run(due, output);
        nics.update(nic);
        dispatch(due);
      }
      if (next == inbox.end()) return std::min(nics.earliest(), next_wake());
      const std::uint32_t nic = next->packet->ingress / kMaxPlanes;
      nics[nic].receive(*next->packet, output);
      nics.update(nic);
      dispatch(until);
    }
  }

  void post(std::uint32_t nic, Time now, ConnectionId connection, Bytes size, workload::Tag tag) override {
    nics_[nic].post(now, connection, size, tag);
    if (deadlines_) deadlines_->set(nic, nics_[nic].deadline());
  }

  std::vector<Nic> nics_;
  std::unique_ptr<Deadlines> deadlines_;  // null with one NIC
};

}  // namespace weft::sim
