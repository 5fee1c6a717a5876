// Where each field of MRC's headers lies: the one description behind encoding, decoding and printing.
//
// Where the specification's tables do not add up to whole words, the SETH omits the six reserved bits after
// cack_psn and the EETH completes its first word with reserved bits.
#pragma once

#include <concepts>
#include <type_traits>
#include <variant>

#include "network/wire/bit_fields.h"
#include "network/wire/transport.h"

namespace weft::wire {

inline constexpr auto kBthPad = kAt<10, 2>;
inline constexpr auto kBthVersion = kAt<12, 4>;

// A header that is const for writing and not for reading.
template <class Given, class Header>
concept Is = std::same_as<std::remove_const_t<Given>, Header>;

void lay_out(auto& io, Is<Bth> auto& bth) {
  io.header(kBthSize);
  io.field(kAt<0, 8>, "opcode", bth.opcode);
  io.field(kAt<8, 1>, "se", bth.se);
  io.field(kAt<16, 16>, "p_key", bth.p_key);
  io.field(kAt<40, 24>, "dqp", bth.dqp);
  io.field(kAt<64, 1>, "ar", bth.ar);
  io.field(kAt<66, 1>, "rtx", bth.rtx);
  io.field(kAt<67, 1>, "ts", bth.ts);
  io.field(kAt<72, 24>, "psn", bth.psn);
}

void lay_out(auto& io, Is<Timestamp> auto& timestamp) {
  io.header(4);
  io.field(kAt<0, 16>, "tx_timestamp", timestamp.tx_timestamp);
  io.field(kAt<16, 1>, "tsr", timestamp.tsr);
  io.field(kAt<28, 4>, "ftype", timestamp.ftype);
}

void lay_out(auto& io, const Bth& bth, Is<Write> auto& write) {
  io.header(4);
  io.field(kAt<0, 16>, "rqmsn", write.rqmsn);
  io.field(kAt<16, 16>, "msn", write.msn);
  if (bth.ts) lay_out(io, write.timestamp);
  io.header(16);
  io.field(kAt<0, 64>, "va", write.va);
  io.field(kAt<64, 32>, "r_key", write.r_key);
  io.field(kAt<96, 32>, "dmalen", write.dmalen);
  if (!has_immediate(bth.opcode)) return;
  io.header(4);
  io.field(kAt<0, 32>, "immediate", write.immediate);
}

void lay_out(auto& io, const Bth& /*bth*/, Is<Ack> auto& ack) {
  io.header(4);
  io.field(kAt<0, 8>, "syndrome", ack.syndrome);
  io.field(kAt<8, 24>, "msn", ack.msn);
}

void lay_out(auto& io, const Bth& /*bth*/, Is<Sack> auto& sack) {
  io.header(28);
  io.field(kAt<9, 2>, "m", sack.m);
  io.field(kAt<14, 1>, "pr", sack.pr);
  io.field(kAt<16, 16>, "ack_psn_offset", sack.ack_psn_offset);
  io.field(kAt<32, 32>, "entropy", sack.entropy);
  io.field(kAt<64, 16>, "spdcid", sack.spdcid);
  io.field(kAt<80, 16>, "dpdcid", sack.dpdcid);
  io.field(kAt<104, 24>, "cack_psn", sack.cack_psn);
  io.field(kAt<128, 4>, "cc_type", sack.cc_type);
  io.field(kAt<136, 8>, "mpr", sack.mpr);
  io.field(kAt<144, 16>, "sack_offset", sack.sack_offset);
  io.field(kAt<160, 64>, "sack_bitmap", sack.sack_bitmap);
  io.header(8);
  io.field(kAt<0, 16>, "tx_timestamp", sack.tx_timestamp);
  io.field(kAt<17, 15>, "ooo_count", sack.ooo_count);
  io.field(kAt<32, 1>, "restore_cwnd", sack.restore_cwnd);
  io.field(kAt<33, 7>, "rcv_cwnd_pen", sack.rcv_cwnd_pen);
  io.field(kAt<40, 24>, "rcvd_bytes", sack.rcvd_bytes);
}

void lay_out(auto& io, const Bth& /*bth*/, Is<Nack> auto& nack) {
  io.header(20);
  io.field(kAt<16, 8>, "nack_reason", nack.nack_reason);
  io.field(kAt<24, 8>, "vendor_info", nack.vendor_info);
  io.field(kAt<32, 32>, "entropy", nack.entropy);
  io.field(kAt<64, 16>, "spdcid", nack.spdcid);
  io.field(kAt<80, 16>, "dpdcid", nack.dpdcid);
  io.field(kAt<104, 24>, "nack_psn", nack.nack_psn);
  io.field(kAt<128, 4>, "cc_type", nack.cc_type);
  io.field(kAt<144, 16>, "tx_timestamp", nack.tx_timestamp);
}

void lay_out(auto& io, const Bth& /*bth*/, Is<Probe> auto& probe) {
  io.header(12);
  io.field(kAt<24, 8>, "vendor_info", probe.vendor_info);
  io.field(kAt<32, 16>, "probe_id", probe.probe_id);
  io.field(kAt<64, 16>, "spdcid", probe.spdcid);
  io.field(kAt<80, 16>, "dpdcid", probe.dpdcid);
  lay_out(io, probe.timestamp);
}

void lay_out(auto& io, const Bth& /*bth*/, Is<EndpointRequest> auto& request) {
  io.header(12);
  io.field(kAt<14, 2>, "op", request.op);
  io.field(kAt<24, 8>, "vendor_info", request.vendor_info);
  io.field(kAt<32, 32>, "port_status_mask", request.port_status_mask);
  lay_out(io, request.timestamp);
}

void lay_out(auto& io, const Bth& /*bth*/, Is<EndpointResponse> auto& response) {
  io.header(36);
  io.field(kAt<12, 2>, "op", response.op);
  io.field(kAt<224, 16>, "tx_timestamp", response.tx_timestamp);
}

void lay_out(auto& io, Is<Transport> auto& transport) {
  lay_out(io, transport.bth);
  std::visit([&](auto& body) { lay_out(io, transport.bth, body); }, transport.body);
}

}  // namespace weft::wire
