// Simulated packets as the frames that a real fabric would carry. docs/captures.md says how the fields that
// the simulation has no use for are filled in.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "network/wire/bit_fields.h"
#include "network/wire/dscp.h"
#include "network/wire/envelope.h"
#include "sim/host/mrc/addressing.h"
#include "sim/run/run.h"

namespace weft::sim {

class FrameBuilder {
 public:
  FrameBuilder(const Setup& setup, const wire::Dscps& dscps);

  // Without the frame check sequence, and valid until the next call.
  wire::ByteView build(const TappedPacket& seen);

 private:
  std::uint32_t wire_entropy(GpuId from, GpuId to, Ev ev) const;
  wire::Envelope make_envelope(const TappedPacket& seen, GpuId from, GpuId to) const;
  void add_srv6(const Packet& packet, GpuId from, GpuId to, wire::Envelope& envelope) const;

  const Setup* setup_;
  wire::Dscps dscps_;
  wire::IpVersion ip_;
  Addressing addressing_;
  std::vector<std::uint8_t> payload_;
  std::vector<std::uint8_t> frame_;
};

}  // namespace weft::sim
