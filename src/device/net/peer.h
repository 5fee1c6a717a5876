// Another device, as all QPs to it see it.
#pragma once

#include <cstdint>
#include <optional>

#include "core/counters.h"
#include "device/net/ports.h"
#include "network/mrc/peer_link.h"

namespace weft::net {

// EV probes with this bit in their id are the application's, and the others a Peer's.
inline constexpr std::uint16_t kApplicationProbe = 0x8000;

// A packet that passed the codec's checks.
struct Arrival {
  Time now;
  const wire::Decoded& packet;
  Ev ev;  // the plane that it came in, and the path that its entropy names

  Address source() const { return {packet.envelope.ip.version, packet.envelope.ip.source}; }
  bool marked() const { return packet.envelope.outermost().ecn == wire::Ecn::kCongestion; }
};

// An endpoint request names no QP, so it carries the slot to which the response must go.
wire::Transport endpoint_request(const mrc::EndpointRequest& request, const Attachment& from);

class Peer {
 public:
  Peer(Ports& ports, const Remote& remote, const wire::Dscps& dscps, Time base_rtt);
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;

  const Remote& remote() const { return remote_; }
  bool sent(const Arrival& arrival) const {
    return arrival.source() == remote_.addresses[arrival.ev.plane()];
  }

  void reply(const Arrival& arrival, const wire::Transport& answer);
  // After each write or probe from the peer: tells it about our ports, and looks for a way back that works.
  void keep_in_touch(const Arrival& arrival, Counters& counters);
  void handle_response(mrc::EndpointResponse response);

  void announce_ports_again() { link_.announce_again(); }

  // What the peer last said of its ports, for QPs that start later. Its device may have been restarted since.
  void note_ports(PlaneMask ports) { its_ports_ = ports; }
  std::optional<PlaneMask> ports() const { return its_ports_; }

 private:
  Ports* ports_;
  Remote remote_;
  std::uint8_t control_dscp_;
  mrc::Config config_;
  mrc::PeerLink link_;
  std::uint16_t last_probe_id_ = 0;
  std::optional<PlaneMask> its_ports_;
};

}  // namespace weft::net
