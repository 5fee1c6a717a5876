// A NIC with a GSP in it. Its transport and the GSP are joined by a link of the NIC's rate that has no delay.
#pragma once

#include <memory>

#include "network/fabric/gse/containers.h"
#include "sim/host/nic.h"

namespace weft::sim {

// What the GSP in one NIC is made from. The two configurations must outlive it.
struct GspSpec {
  static constexpr PortIndex kInnerPort = 0;
  static constexpr PortIndex kOuterPort = 1;

  const fabric::scheduled::Config* config = nullptr;
  const fabric::gse::Containers::Config* containers = nullptr;
  fabric::scheduled::ChipSpec chip;  // with those two ports
};

template <class Nic>
class GseNic {
 public:
  GseNic(const typename Nic::Shared& shared, GpuId gpu, GspSpec spec) : nic_(shared, gpu, inner_ports(spec)) {
    spec.chip.ports[GspSpec::kInnerPort].link.sink = to_nic_.get();
    gsp_ = std::make_unique<fabric::gse::Gsp>(*spec.config, spec.chip, *spec.containers);
    gsp_deadline_ = gsp_->deadline();
    update_deadline();
  }

  void post(Time now, ConnectionId connection, Bytes size, workload::Tag tag) {
    nic_.post(now, connection, size, tag);
    update_deadline();
  }
  void receive(Packet packet, NicOutput& output) {
    packet.ingress = GspSpec::kOuterPort;
    enter_gsp(packet, output);
    update_deadline();
  }
  // Does what is due at `now`, which is deadline().
  void run(Time now, NicOutput& output) {
    if (nic_.deadline() <= now) nic_.run(now, output);
    for (; gsp_deadline_ <= now; gsp_deadline_ = gsp_->deadline()) gsp_->step(now, output.context);
    for (; next_arrival(*to_gsp_) <= now; to_gsp_->pop_front()) enter_gsp(to_gsp_->front(), output);
    for (; next_arrival(*to_nic_) <= now; to_nic_->pop_front()) nic_.receive(to_nic_->front(), output);
    update_deadline();
  }
  Time deadline() const { return deadline_; }

  void prefetch_state() const {
    prefetch(gsp_.get());
    prefetch(to_gsp_.get());
    prefetch(to_nic_.get());
    nic_.prefetch_state();
    gsp_->prefetch_state(kTypicalArrivals);
  }

  fabric::Link& link(PortIndex /*port*/) { return gsp_->chip().ports().link(GspSpec::kOuterPort); }
  Time paused_time(PortIndex /*port*/, Time now) const {
    return gsp_->chip().ports().stats(GspSpec::kOuterPort, now).paused;
  }
  void list_unfinished(std::vector<Unfinished>& into) const { nic_.list_unfinished(into); }
  FlowState flow_state(ConnectionId connection, Time now) const { return nic_.flow_state(connection, now); }
  std::uint64_t packets_queued() const { return gsp_->packets_queued() + to_gsp_->size() + to_nic_->size(); }
  fabric::SchedulingStats scheduling() const { return gsp_->chip().stats(); }

 private:
  static constexpr std::size_t kTypicalArrivals = 8;

  std::vector<fabric::PortSpec> inner_ports(const GspSpec& spec) const {
    std::vector<fabric::PortSpec> ports(1);
    fabric::LinkSpec& link = ports.front().link;
    link.rate = spec.chip.ports[GspSpec::kInnerPort].link.rate;
    link.ingress = GspSpec::kInnerPort;
    link.sink = to_gsp_.get();
    ports.front().classes = spec.config->class_specs();
    return ports;
  }
  static Time next_arrival(const Ring<Packet>& link) {
    return link.empty() ? Time::never() : link.front().arrival;
  }

  void enter_gsp(const Packet& packet, NicOutput& output) {
    gsp_->receive(packet, output.context);
    gsp_deadline_ = gsp_->deadline();
  }
  [[gnu::always_inline]] void update_deadline() {
    deadline_ = std::min(std::min(nic_.deadline(), gsp_deadline_),
                         std::min(next_arrival(*to_gsp_), next_arrival(*to_nic_)));
  }

  Time deadline_;
  Time gsp_deadline_;
  // Links point to these, so they stay where they are when the NIC moves.
  std::unique_ptr<Ring<Packet>> to_gsp_ = std::make_unique<Ring<Packet>>();
  std::unique_ptr<Ring<Packet>> to_nic_ = std::make_unique<Ring<Packet>>();
  Nic nic_;
  std::unique_ptr<fabric::gse::Gsp> gsp_;
};

}  // namespace weft::sim
