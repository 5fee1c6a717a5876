#include "network/wire/messages.h"

namespace weft::wire {
namespace {

// Source ports stay in the dynamic range, as RoCEv2's do. Analysers would take a low one for another
// protocol.
constexpr std::uint32_t kDynamicPorts = 0xC000;
constexpr unsigned kEvBitsInPort = 14;
// A bit of the port status mask stands for the port of its number, and plane 0 has port 1.
constexpr unsigned kFirstPortNumber = 1;

Opcode opcode_of(const mrc::Write& write) {
  if (!write.last) return write.first ? Opcode::kWriteFirst : Opcode::kWriteMiddle;
  if (write.first) return write.has_immediate ? Opcode::kWriteOnlyImmediate : Opcode::kWriteOnly;
  return write.has_immediate ? Opcode::kWriteLastImmediate : Opcode::kWriteLast;
}

std::uint16_t endpoint_id(const Bth& bth) { return static_cast<std::uint16_t>(bth.psn.value()); }

}  // namespace

std::uint32_t entropy_of(std::uint32_t ev, IpVersion version) {
  const std::uint32_t flow_label = version == IpVersion::kV6 ? ev >> kEvBitsInPort : 0;
  return (flow_label << 16) | kDynamicPorts | (ev % (1U << kEvBitsInPort));
}

std::uint32_t ev_in(std::uint32_t entropy) {
  return (entropy >> 16 << kEvBitsInPort) | (entropy % (1U << kEvBitsInPort));
}

Transport to_wire(const mrc::Write& write, QpPair qps, std::uint32_t r_key) {
  return {{.opcode = opcode_of(write),
           .dqp = qps.responder,
           .ar = write.ack_request,
           .rtx = write.retransmission,
           .psn = write.psn},
          Write{.rqmsn = write.rqmsn,
                .msn = write.msn,
                .va = write.address,
                .r_key = r_key,
                .dmalen = write.message_length,
                .immediate = write.immediate}};
}

Transport to_wire(const mrc::Sack& sack, QpPair qps, std::uint32_t entropy) {
  return {{.opcode = Opcode::kSack,
           .dqp = qps.requestor,
           .rtx = sack.retransmission,
           .psn = sack.answers_probe ? Psn() : sack.cack_psn},
          Sack{.m = sack.advice,
               .pr = sack.answers_probe,
               .ack_psn_offset = sack.trigger_offset,
               .entropy = entropy,
               .spdcid = qps.spdcid(),
               .dpdcid = qps.dpdcid(),
               .cack_psn = sack.cack_psn,
               .sack_offset = sack.bitmap_offset,
               .sack_bitmap = sack.bitmap,
               .ooo_count = sack.out_of_order,
               .restore_cwnd = sack.restore_window,
               .rcv_cwnd_pen = sack.window_penalty,
               .rcvd_bytes = sack.received_bytes}};
}

Transport to_wire(const mrc::Nack& nack, QpPair qps, std::uint32_t entropy) {
  Nack neth{.nack_reason = nack.reason,
            .entropy = entropy,
            .spdcid = qps.spdcid(),
            .dpdcid = qps.dpdcid(),
            .nack_psn = nack.psn};
  if (is_trim(neth.nack_reason)) neth.trimmed_udp_length = nack.trimmed_udp_length;
  return {{.opcode = Opcode::kNack, .dqp = qps.requestor, .rtx = nack.retransmission, .psn = nack.psn}, neth};
}

Transport to_wire(const mrc::Ack& ack, QpPair qps) {
  return {{.opcode = Opcode::kAck, .dqp = qps.requestor, .psn = ack.psn}, Ack{ack.syndrome, ack.msn}};
}

Transport to_wire(const mrc::Probe& probe, QpPair qps) {
  return {{.opcode = Opcode::kProbe, .dqp = qps.responder},
          Probe{.probe_id = probe.id, .spdcid = qps.spdcid(), .dpdcid = qps.dpdcid()}};
}

Transport to_wire(const mrc::EndpointRequest& request) {
  return {{.opcode = Opcode::kEndpointRequest, .dqp = kEndpointQp, .psn = Psn(request.id)},
          EndpointRequest{.op = request.op, .port_status_mask = request.ports << kFirstPortNumber}};
}

Transport to_wire(const mrc::EndpointResponse& response) {
  return {{.opcode = Opcode::kEndpointResponse, .dqp = kEndpointQp, .psn = Psn(response.id)},
          EndpointResponse{.op = response.op}};
}

mrc::Write from_wire(const Bth& bth, const Write& write, std::size_t payload_size) {
  return {.psn = bth.psn,
          .address = write.va,
          .message_length = write.dmalen,
          .immediate = write.immediate,
          .msn = write.msn,
          .rqmsn = write.rqmsn,
          .payload = static_cast<std::uint16_t>(payload_size),
          .first = bth.opcode == Opcode::kWriteFirst || bth.opcode >= Opcode::kWriteOnly,
          .last = bth.opcode >= Opcode::kWriteLast,
          .has_immediate = has_immediate(bth.opcode),
          .ack_request = bth.ar,
          .retransmission = bth.rtx};
}

mrc::Sack from_wire(const Bth& bth, const Sack& sack, Ev ev) {
  return {.bitmap = sack.sack_bitmap,
          .cack_psn = sack.cack_psn,
          .received_bytes = sack.rcvd_bytes,
          .trigger_offset = sack.ack_psn_offset,
          .bitmap_offset = sack.sack_offset,
          .entropy = ev,
          .out_of_order = sack.ooo_count,
          .advice = sack.m,
          .answers_probe = sack.pr,
          .retransmission = bth.rtx,
          .restore_window = sack.restore_cwnd,
          .window_penalty = sack.rcv_cwnd_pen};
}

mrc::Nack from_wire(const Bth& bth, const Nack& nack, Ev ev) {
  return {nack.nack_psn, ev, nack.nack_reason, bth.rtx, nack.trimmed_udp_length.value_or(0)};
}

mrc::Ack from_wire(const Bth& bth, const Ack& ack) { return {bth.psn, ack.msn, ack.syndrome}; }

mrc::EndpointRequest from_wire(const Bth& bth, const EndpointRequest& request) {
  return {request.op, endpoint_id(bth), request.port_status_mask >> kFirstPortNumber};
}

mrc::EndpointResponse from_wire(const Bth& bth, const EndpointResponse& response) {
  return {response.op, endpoint_id(bth)};
}

}  // namespace weft::wire
