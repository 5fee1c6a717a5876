// Hosts with RoCE NICs, which several kinds of fabric serve.
#pragma once

#include <functional>

#include "sim/assembly/equipment.h"
#include "sim/host/roce/roce_nic.h"

namespace weft::sim {

// Fills in the transport's settings, the ECN thresholds that its controller expects, and Setup::round_trip.
void derive_roce_transport(Setup& setup);

// With every header that a Write can have.
Bytes largest_roce_packet(const Scenario& scenario);

// What a port of `node` reserves for the packets that still come over `cable` after it has asked for a pause.
Bytes pfc_headroom(const Setup& setup, NodeId node, const topology::Cable& cable, Bytes largest_packet);

class RoceHosts {
 public:
  // What holds a NIC's port back, given the link to its switch.
  using GateMaker = std::function<fabric::LinkGate(const topology::Cable&)>;

  // It refers to the setup.
  explicit RoceHosts(const Setup& setup);

  std::unique_ptr<HostGroup> make(std::vector<GpuId> gpus, std::vector<Equipment::Links> links,
                                  std::span<Goodput> goodput, const GateMaker& make_gate) const;

  const RoceNic::Shared& shared() const { return shared_; }

 private:
  RoceNic::Shared shared_;
};

}  // namespace weft::sim
