#include "sim/host/mrc/header_sizes.h"

#include <algorithm>

#include "sim/scenario/congestion_settings.h"

namespace weft::sim {
namespace {

// Ultra Ethernet's, from the consortium's reference provider. Each packet ends in a CRC.
constexpr std::uint32_t kUetCrc = 4;
constexpr std::uint32_t kUetRequest = 12;
constexpr std::uint32_t kUetCreditState = 4;
constexpr std::uint32_t kUetSemantics = 44;
constexpr std::uint32_t kUetAck = 12 + kUetCrc;
constexpr std::uint32_t kUetSack = 32 + kUetCrc;
constexpr std::uint32_t kUetControl = 16 + kUetCrc;  // and a NACK

}  // namespace

HeaderSizes::HeaderSizes(const Scenario& scenario) {
  const bool is_uet = scenario.transport.ultra_ethernet;
  const std::uint32_t credit_state =
      controller_defaults(scenario, scenario.cluster.nic_rate).needs_credits ? kUetCreditState : 0;
  const auto set = [&](PacketKind kind, std::uint32_t of_mrc, std::uint32_t of_uet) {
    by_kind_[index_of(kind)] = static_cast<std::uint8_t>(is_uet ? of_uet : of_mrc);
  };
  set(PacketKind::kWrite, mrc::kWriteHeaderBytes + credit_state,
      kUetRequest + credit_state + kUetSemantics + kUetCrc);
  set(PacketKind::kAck, mrc::kAckBytes, kUetAck);
  set(PacketKind::kSack, mrc::kSackBytes, kUetSack);
  set(PacketKind::kNack, mrc::kNackBytes, kUetControl);
  set(PacketKind::kProbe, mrc::kProbeBytes, kUetControl);
  set(PacketKind::kEndpointRequest, mrc::kEndpointRequestBytes, kUetControl);
  set(PacketKind::kEndpointResponse, mrc::kEndpointResponseBytes, kUetControl);
  // MRC defines no credits, and borrows these.
  set(PacketKind::kCredit, kUetControl, kUetControl);
  set(PacketKind::kCreditRequest, kUetControl, kUetControl);
  trimmed_ = static_cast<std::uint8_t>((is_uet ? kUetRequest : mrc::kTrimmedBytes) + credit_state);
}

std::uint32_t HeaderSizes::smallest() const {
  return std::min({trimmed(), (*this)[PacketKind::kAck], (*this)[PacketKind::kCredit]});
}

}  // namespace weft::sim
