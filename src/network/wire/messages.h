// What the state machines say, as headers, and back.
#pragma once

#include <cstdint>

#include "network/mrc/messages.h"
#include "network/wire/envelope.h"
#include "network/wire/transport.h"

namespace weft::wire {

// The QP numbers of one direction of a connection.
struct QpPair {
  std::uint32_t requestor = 0;
  std::uint32_t responder = 0;

  std::uint16_t spdcid() const { return static_cast<std::uint16_t>(requestor); }
  std::uint16_t dpdcid() const { return static_cast<std::uint16_t>(responder); }
};

// An EV of up to 30 bits as Envelope::entropy(), and back. IPv4 has room for 14 of them.
std::uint32_t entropy_of(std::uint32_t ev, IpVersion version);
std::uint32_t ev_in(std::uint32_t entropy);

Transport to_wire(const mrc::Write& write, QpPair qps, std::uint32_t r_key);
// `entropy` is that of the packet which is answered.
Transport to_wire(const mrc::Sack& sack, QpPair qps, std::uint32_t entropy);
Transport to_wire(const mrc::Nack& nack, QpPair qps, std::uint32_t entropy);
Transport to_wire(const mrc::Ack& ack, QpPair qps);
Transport to_wire(const mrc::Probe& probe, QpPair qps);
Transport to_wire(const mrc::EndpointRequest& request);
Transport to_wire(const mrc::EndpointResponse& response);

mrc::Write from_wire(const Bth& bth, const Write& write, std::size_t payload_size);
// `ev` is what the requestor makes of the echoed entropy.
mrc::Sack from_wire(const Bth& bth, const Sack& sack, Ev ev);
mrc::Nack from_wire(const Bth& bth, const Nack& nack, Ev ev);
mrc::Ack from_wire(const Bth& bth, const Ack& ack);
mrc::EndpointRequest from_wire(const Bth& bth, const EndpointRequest& request);
mrc::EndpointResponse from_wire(const Bth& bth, const EndpointResponse& response);

}  // namespace weft::wire
