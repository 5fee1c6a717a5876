// The unit that stands between a real host and the fabric. It has no transport: each port queues the host's
// frames, obeys pauses and credits, and hands on whatever arrives.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "core/containers/ring.h"
#include "network/fabric/ports/served_port.h"

namespace weft::lab {

class Nic final : public fabric::Device {
 public:
  struct Arrived {
    Packet packet;
    GpuId at{};
  };

  // Packets from the fabric are appended to `arrived`. A port drops what finds `queue_limit` packets waiting
  // in its class.
  Nic(GpuId gpu, std::uint32_t queue_limit, std::vector<Arrived>& arrived)
      : gpu_(gpu), queue_limit_(queue_limit), arrived_(arrived) {}
  void add_port(fabric::PortSpec spec);

  // The host gave this to the port at its `arrival`, which is not before the end of the last run.
  void offer(PortIndex port, const Packet& packet) { ports_[port].offered.push_back(packet); }

  Time run(std::span<const InboxEntry> inbox, Time end, UnitContext& context) override;
  fabric::Link& link(std::uint32_t port) override { return ports_[port].egress.link(); }
  fabric::PortStats stats(std::uint32_t port, Time now) const override {
    return ports_[port].egress.stats(now);
  }
  std::uint64_t packets_queued() const override { return pool_.waiting(); }

 private:
  struct Port {
    Time deadline() const {
      return offered.empty() ? egress.serve_at() : std::min(egress.serve_at(), offered.front().arrival);
    }

    fabric::ServedPort egress;
    Ring<Packet> offered;  // by the host, for times that the fabric has not reached
    std::array<std::uint32_t, kMaxClasses> waiting{};
  };

  void receive(const Packet& packet, UnitContext& context);
  void advance(Port& port, Time until, UnitContext& context);
  void admit(Port& port, const Packet& packet, Time now, UnitContext& context);
  void serve(Port& port, Time now, UnitContext& context);

  GpuId gpu_;
  std::uint32_t queue_limit_;
  std::vector<Arrived>& arrived_;
  std::deque<fabric::QueueRules> rules_;  // by port
  std::vector<Port> ports_;
  fabric::PacketPool pool_;
};

}  // namespace weft::lab
