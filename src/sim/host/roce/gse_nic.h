// A RoCE NIC with a GSP in it. The two are joined by a link of the NIC's rate that has no delay.
#pragma once

#include <memory>
#include <span>

#include "network/fabric/gse/containers.h"
#include "sim/host/roce/roce_nic.h"

namespace weft::sim {

class GseNic {
 public:
  static constexpr PortIndex kInnerPort = 0;
  static constexpr PortIndex kOuterPort = 1;

  // `spec` has those two ports. It refers to the other arguments.
  GseNic(const RoceNic::Shared& shared, GpuId gpu, const fabric::scheduled::Config& config,
         fabric::scheduled::ChipSpec spec, const fabric::gse::Containers::Config& containers);

  void post(Time now, ConnectionId connection, Bytes size, workload::Tag tag) {
    roce_.post(now, connection, size, tag);
  }
  void receive(Packet packet, NicOutput& output);
  // Does what is due at `now`, which is deadline().
  void run(Time now, NicOutput& output);
  Time deadline() const {
    return std::min({roce_.deadline(), gsp_->deadline(), next_arrival(*to_gsp_), next_arrival(*to_roce_)});
  }

  std::span<fabric::Link> ports() { return {&gsp_->chip().ports().link(kOuterPort), 1}; }
  Time paused_time(PortIndex /*port*/, Time now) const {
    return gsp_->chip().ports().stats(kOuterPort, now).paused;
  }
  void list_unfinished(std::vector<Unfinished>& into) const { roce_.list_unfinished(into); }
  FlowState flow_state(ConnectionId connection, Time now) const { return roce_.flow_state(connection, now); }
  std::uint64_t packets_queued() const { return gsp_->packets_queued() + to_gsp_->size() + to_roce_->size(); }
  fabric::SchedulingStats scheduling() const { return gsp_->chip().stats(); }

 private:
  static Time next_arrival(const Ring<Packet>& link) {
    return link.empty() ? Time::never() : link.front().arrival;
  }

  // Links point to these, so they stay where they are when the NIC moves.
  std::unique_ptr<Ring<Packet>> to_gsp_ = std::make_unique<Ring<Packet>>();
  std::unique_ptr<Ring<Packet>> to_roce_ = std::make_unique<Ring<Packet>>();
  RoceNic roce_;
  std::unique_ptr<fabric::gse::Gsp> gsp_;
};

}  // namespace weft::sim
