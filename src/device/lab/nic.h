// The unit that stands between a real host and the fabric. It has no transport: each port queues the host's
// frames, obeys pauses and credits, and hands on whatever arrives.
#pragma once

#include <cstdint>
#include <vector>

#include "core/containers/ring.h"
#include "network/fabric/device.h"
#include "network/fabric/ports/link_gate.h"

namespace weft::lab {

class Nic final : public fabric::Device {
 public:
  struct Arrived {
    Packet packet;
    GpuId at{};
  };

  // Packets from the fabric are appended to `arrived`. A port drops what finds `queue_limit` packets waiting.
  Nic(GpuId gpu, std::uint32_t queue_limit, std::vector<Arrived>& arrived)
      : gpu_(gpu), queue_limit_(queue_limit), arrived_(arrived) {}
  void add_port(fabric::LinkSpec link, const fabric::LinkGate& gate);

  // The host gave this to the port at its `arrival`, which is not before the end of the last run.
  void offer(PortIndex port, const Packet& packet) { ports_[port].offered.push_back(packet); }

  Time run(std::span<const InboxEntry> inbox, Time end, UnitContext& context) override;
  fabric::Link& link(std::uint32_t port) override { return ports_[port].link; }
  fabric::PortStats stats(std::uint32_t port, Time now) const override;
  std::uint64_t packets_queued() const override;

 private:
  struct Port {
    fabric::Link link;
    fabric::LinkGate gate;
    Time longest_wait;  // of a control packet: as long as a full queue takes
    Ring<Packet> offered;
    Ring<Packet> data;
    Time transmit_at = Time::never();
    std::uint64_t drops = 0;

    Time deadline() const {
      return offered.empty() ? transmit_at : std::min(transmit_at, offered.front().arrival);
    }
  };

  void receive(const Packet& packet, UnitContext& context);
  void advance(Port& port, Time until, UnitContext& context) const;
  void admit(Port& port, const Packet& packet, Time now, UnitContext& context) const;
  static void transmit(Port& port, Time now, UnitContext& context);

  GpuId gpu_;
  std::uint32_t queue_limit_;
  std::vector<Arrived>& arrived_;
  std::vector<Port> ports_;
};

}  // namespace weft::lab
