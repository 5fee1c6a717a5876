// The bytes that follow the UDP header in each kind of packet, payload aside: MRC's, or Ultra Ethernet's.
#pragma once

#include <array>
#include <cstdint>

#include "core/packet.h"
#include "network/mrc/messages.h"
#include "sim/scenario/scenario.h"

namespace weft::sim {

class HeaderSizes {
 public:
  explicit HeaderSizes(const Scenario& scenario);

  std::uint32_t operator[](PacketKind kind) const { return by_kind_[index_of(kind)]; }
  // What a switch leaves of a Write.
  std::uint32_t trimmed() const { return trimmed_; }
  std::uint32_t smallest() const;

 private:
  std::array<std::uint8_t, index_of(PacketKind::kCreditRequest) + 1> by_kind_{};
  std::uint8_t trimmed_ = 0;
};

}  // namespace weft::sim
