// What MRC endpoints tell each other (sections 6.2 and 7.5), apart from how it is laid out on a wire.
#pragma once

#include <cstdint>

#include "core/ev.h"
#include "core/psn.h"

namespace weft::mrc {

// The bytes after the UDP header, iCRC included.
inline constexpr std::uint32_t kWriteHeaderBytes = 12 + 4 + 16 + 4;  // BTH, METH, RETH, iCRC
inline constexpr std::uint32_t kImmediateBytes = 4;
inline constexpr std::uint32_t kAckBytes = 12 + 4 + 4;
inline constexpr std::uint32_t kSackBytes = 12 + 28 + 8 + 4;
inline constexpr std::uint32_t kNackBytes = 12 + 20 + 4;
inline constexpr std::uint32_t kProbeBytes = 12 + 16 + 4;
inline constexpr std::uint32_t kEndpointRequestBytes = 12 + 16 + 4;
inline constexpr std::uint32_t kEndpointResponseBytes = 12 + 36 + 4;
// What a switch leaves of them when it trims: through the place of the TSETH.
inline constexpr std::uint32_t kTrimmedBytes = 12 + 4 + 4;

// SACKs count received bytes in these units, modulo 2^24.
inline constexpr std::int64_t kReceivedBytesUnit = 256;

// One packet of a Write or a Write with Immediate.
struct Write {
  Psn psn;
  std::uint64_t address = 0;  // of this packet's payload
  std::uint32_t message_length = 0;
  std::uint32_t immediate = 0;
  std::uint16_t msn = 0;
  std::uint16_t rqmsn = 0;
  std::uint16_t payload = 0;
  bool first = false;
  bool last = false;
  bool has_immediate = false;  // only with `last`
  bool ack_request = false;
  bool retransmission = false;

  constexpr std::uint32_t transport_bytes() const {
    return kWriteHeaderBytes + (has_immediate ? kImmediateBytes : 0) + ((payload + 3U) & ~3U);
  }
  std::uint16_t udp_length() const { return static_cast<std::uint16_t>(transport_bytes() + 8); }
  // What both ends count for congestion control, whatever the encapsulation: the UDP length plus 40.
  constexpr std::uint32_t nominal_bytes() const { return transport_bytes() + 8 + 40; }
};

enum class PathAdvice : std::uint8_t { kNone, kSkipOnce, kAlwaysSkip };

// Reports arrival, never success.
struct Sack {
  std::uint64_t bitmap = 0;          // bit i: cack_psn + bitmap_offset + i has arrived
  Psn cack_psn;                      // everything up to here has arrived
  std::uint32_t received_bytes = 0;  // in kReceivedBytesUnit, rounded up
  std::int16_t trigger_offset = 0;   // from cack_psn; or the probe's id
  std::int16_t bitmap_offset = 0;
  Ev entropy;  // of the packet that triggered it
  std::uint16_t out_of_order = 0;
  PathAdvice advice = PathAdvice::kNone;
  bool answers_probe = false;
  bool retransmission = false;  // the trigger was one
  bool restore_window = false;
  std::uint8_t window_penalty = 0;  // 0 to 127
};

enum class NackReason : std::uint8_t {
  kTrimmed = 0x01,
  kTrimmedLastHop = 0x02,
  kNoBitmap = 0x06,
  kNoPacketBuffer = 0x07,
  kNoResource = 0x0A,
  kOutOfWindow = 0x0B,
  kUnexpectedEvent = 0x19,
};

struct Nack {
  Psn psn;
  Ev entropy;
  NackReason reason = NackReason::kTrimmed;
  bool retransmission = false;
  std::uint16_t trimmed_udp_length = 0;  // which a trim NACK repeats in its own UDP header
};

enum class Syndrome : std::uint8_t {
  kAck = 0x1F,
  kInvalidRequest = 0x61,
  kRemoteAccessError = 0x62,
  kRemoteOperationalError = 0x63,
};

// The transport's verdict. An ACK covers `psn`; a NAK covers what came before it, and refuses `psn`.
struct Ack {
  Psn psn;
  std::uint32_t msn = 0;
  Syndrome syndrome = Syndrome::kAck;
};

// A reliability probe, which draws a SACK.
struct Probe {
  std::uint16_t id = 0;
};

enum class EndpointOp : std::uint8_t { kPortStatus = 0, kEvProbe = 1 };

struct EndpointRequest {
  EndpointOp op = EndpointOp::kPortStatus;
  std::uint16_t id = 0;
  PlaneMask ports = 0;  // the sender's working ports, in a port status update
};

struct EndpointResponse {
  EndpointOp op = EndpointOp::kPortStatus;
  std::uint16_t id = 0;
};

// A message, and the EV on which to send it.
template <class Message>
struct Routed {
  Message message;
  Ev ev;
};

}  // namespace weft::mrc
