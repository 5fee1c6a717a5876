// The code points of MRC's traffic classes. The specification names the classes and leaves the numbers open.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/packet.h"

namespace weft::wire {

struct Dscps {
  std::uint8_t no_trim = 24;
  std::uint8_t trimmable = 26;
  std::uint8_t control = 48;
  std::uint8_t trimmed = 49;
  std::uint8_t trimmed_last_hop = 50;

  std::uint8_t of(CodePoint code_point) const;
  bool marks_trimmed(std::uint8_t dscp) const { return dscp == trimmed || dscp == trimmed_last_hop; }
};

// The defaults, changed by a list such as "trimmed=12,control=46". A class that the list leaves out keeps its
// default, except that trimmed-last-hop, which is optional, follows trimmed. Throws InputError.
Dscps parse_dscps(std::string_view list);

}  // namespace weft::wire
