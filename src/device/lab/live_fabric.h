// The simulator's switches and links, carrying real frames. A frame stays here while a packet that holds its
// number crosses the fabric; what the switches did to the packet is then done to the frame.
//
// This class is told the time and does no I/O.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "device/lab/delivery.h"
#include "device/lab/frame.h"
#include "device/lab/nic.h"
#include "device/lab/outcome.h"
#include "device/lab/plan.h"
#include "sim/assembly/network.h"
#include "sim/engine/engine.h"
#include "sim/host/mrc/addressing.h"

namespace weft::lab {

class LiveFabric {
 public:
  // `plan` must outlive this object.
  explicit LiveFabric(const Plan& plan);

  // `frame` need not be valid. A `time` that has passed, or is before an earlier frame's, counts as the
  // present.
  void send(HostPort from, wire::ByteView frame, Time time);
  // Does everything that happens before `end`, and returns the frames that reached hosts.
  std::vector<Delivery> run_until(Time end);
  Time next_event() const { return engine_.next_event(); }

  fabric::Link::Carrier carrier(HostPort port, Time time) const { return link_of(port).carrier(time); }

  // The counters, ports and faults so far, and the frames that had to be given up.
  Outcome outcome() const;

 private:
  // What a packet carries in its body.
  struct Handle {
    std::uint64_t number = 0;  // frames are numbered in the order in which they were sent
    std::uint64_t flow = 0;
    std::uint32_t wrapping = 0;  // bytes of SRv6 that the port added, and the far port takes off
  };
  struct Latest {
    std::uint64_t flow = 0;
    std::uint64_t number = 0;
  };
  struct Attachment {
    PortTraffic traffic;
    Time last_sent;
  };

  std::unique_ptr<fabric::Device> make_nic(GpuId gpu, std::vector<fabric::PortSpec> ports);
  const fabric::Link& link_of(HostPort port) const;
  bool address(Packet& packet, Handle& handle, HostPort from, const FrameHeader& header) const;
  std::uint64_t keep(wire::ByteView frame);
  void deliver(const Nic::Arrived& arrived, std::vector<Delivery>& deliveries);
  void note_order(const Handle& handle);

  const Plan& plan_;
  sim::Addressing addressing_;
  std::vector<Nic::Arrived> arrived_;
  std::vector<Nic*> nics_;  // by GPU
  sim::Network network_;
  engine::Engine engine_;
  Time now_;

  std::map<std::pair<wire::IpVersion, wire::IpAddress>, GpuId> owners_;
  std::vector<std::vector<Attachment>> attachments_;  // by host and port
  std::map<std::uint64_t, std::vector<std::uint8_t>> frames_;
  std::size_t bytes_kept_ = 0;
  std::uint64_t next_number_ = 0;
  std::vector<Latest> latest_;  // of each flow, by its hash; a newcomer takes the place
  Counters counters_;
  std::uint64_t frames_given_up_ = 0;
};

}  // namespace weft::lab
