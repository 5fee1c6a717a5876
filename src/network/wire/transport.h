// MRC's headers, from the BTH on, field by field (MRC 1.0 sections 6.2 and 7.5.5). Members bear the
// specification's names. Reserved bits are sent as zero and ignored on receipt.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <variant>

#include "core/psn.h"
#include "network/mrc/messages.h"

namespace weft::wire {

using mrc::EndpointOp;
using mrc::NackReason;
using mrc::PathAdvice;
using mrc::Syndrome;

enum class Opcode : std::uint8_t {
  kWriteFirst = 0xC6,
  kWriteMiddle = 0xC7,
  kWriteLast = 0xC8,
  kWriteLastImmediate = 0xC9,
  kWriteOnly = 0xCA,
  kWriteOnlyImmediate = 0xCB,
  kAck = 0xD1,
  kEndpointRequest = 0xD8,
  kEndpointResponse = 0xD9,
  kSack = 0xDC,
  kNack = 0xDD,
  kProbe = 0xDE,
};

constexpr bool has_immediate(Opcode opcode) {
  return opcode == Opcode::kWriteLastImmediate || opcode == Opcode::kWriteOnlyImmediate;
}

// RC's answers to a Read or an atomic operation, which a responder has no reason to refuse.
constexpr bool is_rc_response(Opcode opcode) {
  const auto operation = static_cast<unsigned>(opcode) & 0x1FU;
  return operation >= 0x0D && operation <= 0x12;
}

inline constexpr std::size_t kBthSize = 12;
inline constexpr std::size_t kIcrcSize = 4;
inline constexpr std::size_t kTsethSize = 4;
// The QP of endpoint requests and responses.
inline constexpr std::uint32_t kEndpointQp = 2;

// The pad count and the version are the codec's business.
struct Bth {
  Opcode opcode = Opcode::kWriteOnly;
  bool se = false;  // solicited event
  std::uint16_t p_key = 0xFFFF;
  std::uint32_t dqp = 0;
  bool ar = false;   // acknowledgement requested
  bool rtx = false;  // a retransmission, or the answer to one
  bool ts = false;   // a write has a TSETH
  Psn psn;

  bool operator==(const Bth&) const = default;
};

// The TSETH, and the word of the same shape in requests that take no PSN.
struct Timestamp {
  std::uint16_t tx_timestamp = 0;
  bool tsr = false;        // in private units, instead of 128 ns
  std::uint8_t ftype = 0;  // 1 when there is a stamp

  bool operator==(const Timestamp&) const = default;
};

// METH, TSETH, RETH and ImmDt.
struct Write {
  std::uint16_t rqmsn = 0;
  std::uint16_t msn = 0;
  Timestamp timestamp;   // if Bth::ts
  std::uint64_t va = 0;  // of this packet's payload
  std::uint32_t r_key = 0;
  std::uint32_t dmalen = 0;     // of the whole message
  std::uint32_t immediate = 0;  // if the opcode has one

  bool operator==(const Write&) const = default;
};

// AETH.
struct Ack {
  Syndrome syndrome = Syndrome::kAck;
  std::uint32_t msn = 0;

  bool operator==(const Ack&) const = default;
};

// SETH and CC_STATE.
struct Sack {
  PathAdvice m = PathAdvice::kNone;
  bool pr = false;                  // answers a probe
  std::int16_t ack_psn_offset = 0;  // the trigger's PSN less cack_psn, or the probe's id
  std::uint32_t entropy = 0;
  std::uint16_t spdcid = 0;
  std::uint16_t dpdcid = 0;
  Psn cack_psn;
  std::uint8_t cc_type = 0;
  std::uint8_t mpr = 0;
  std::int16_t sack_offset = 0;
  std::uint64_t sack_bitmap = 0;  // the bit of value 2^i stands for cack_psn + sack_offset + i
  std::uint16_t tx_timestamp = 0;
  std::uint16_t ooo_count = 0;
  bool restore_cwnd = false;
  std::uint8_t rcv_cwnd_pen = 0;
  std::uint32_t rcvd_bytes = 0;  // in units of 256

  bool operator==(const Sack&) const = default;
};

constexpr bool is_trim(NackReason reason) {
  return reason == NackReason::kTrimmed || reason == NackReason::kTrimmedLastHop;
}

// NETH.
struct Nack {
  NackReason nack_reason = NackReason::kTrimmed;
  std::uint8_t vendor_info = 0;
  std::uint32_t entropy = 0;
  std::uint16_t spdcid = 0;
  std::uint16_t dpdcid = 0;
  Psn nack_psn;
  std::uint8_t cc_type = 2;
  std::uint16_t tx_timestamp = 0;
  // A trim NACK repeats the trimmed packet's UDP length in its own UDP header. Empty for the true length,
  // which is the only one that a UDP socket can send.
  std::optional<std::uint16_t> trimmed_udp_length;

  bool operator==(const Nack&) const = default;
};

// PETH.
struct Probe {
  std::uint8_t vendor_info = 0;
  std::uint16_t probe_id = 0;
  std::uint16_t spdcid = 0;
  std::uint16_t dpdcid = 0;
  Timestamp timestamp;

  bool operator==(const Probe&) const = default;
};

// ERTH. The request's id is the low 16 bits of the BTH's PSN.
struct EndpointRequest {
  EndpointOp op = EndpointOp::kPortStatus;
  std::uint8_t vendor_info = 0;
  std::uint32_t port_status_mask = 0;
  Timestamp timestamp;

  bool operator==(const EndpointRequest&) const = default;
};

// EETH.
struct EndpointResponse {
  EndpointOp op = EndpointOp::kPortStatus;
  std::uint16_t tx_timestamp = 0;

  bool operator==(const EndpointResponse&) const = default;
};

using Body = std::variant<Write, Ack, Sack, Nack, Probe, EndpointRequest, EndpointResponse>;

// The empty body that goes with an opcode, if MRC defines the opcode.
constexpr std::optional<Body> body_for(Opcode opcode) {
  if (opcode >= Opcode::kWriteFirst && opcode <= Opcode::kWriteOnlyImmediate) return Write{};
  switch (opcode) {
    case Opcode::kAck:
      return Ack{};
    case Opcode::kSack:
      return Sack{};
    case Opcode::kNack:
      return Nack{};
    case Opcode::kProbe:
      return Probe{};
    case Opcode::kEndpointRequest:
      return EndpointRequest{};
    case Opcode::kEndpointResponse:
      return EndpointResponse{};
    default:
      return std::nullopt;
  }
}

struct Transport {
  Bth bth;
  Body body;  // of the kind that bth.opcode names

  bool operator==(const Transport&) const = default;
};

}  // namespace weft::wire
