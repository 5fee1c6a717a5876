#include "network/fabric/packet/balancer.h"

#include <algorithm>
#include <utility>

namespace weft::fabric {

Balancer::Balancer(std::unique_ptr<PortPicker> picker, const DlbSettings& dlb, std::uint64_t hash_salt)
    : picker_(std::move(picker)),
      salt_(hash_salt),
      next_sample_(picker_ ? Time() : Time::never()),
      flowlet_gap_(dlb.flowlet_gap),
      flowlets_(picker_ && dlb.unit == DlbUnit::kFlowlet ? dlb.flowlet_entries : 0) {}

PortIndex Balancer::follow_flowlet(const Packet& packet, std::span<const std::uint16_t> ports,
                                   std::span<const PortLoad> loads) {
  // Flows that meet in the table share its entry, and move together.
  Flowlet& flowlet =
      flowlets_[bits_below(flow_hash(packet, salt_), static_cast<std::uint32_t>(flowlets_.size()))];
  if (packet.arrival >= flowlet.expires || std::ranges::find(ports, flowlet.port) == ports.end()) {
    flowlet.port = picker_->pick(packet, ports, loads);
  }
  flowlet.expires = packet.arrival + flowlet_gap_;
  return flowlet.port;
}

}  // namespace weft::fabric
