// Packets with random fields, in every type and encapsulation.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "core/random.h"
#include "network/wire/encode.h"

namespace weft::wire {

using Octets = std::vector<std::uint8_t>;

enum class Wrapping { kIpv4, kIpv6, kSrv6, kSrv6WithSrh, kSrv6AroundIpv4 };
inline constexpr std::array kWrappings{Wrapping::kIpv4, Wrapping::kIpv6, Wrapping::kSrv6,
                                       Wrapping::kSrv6WithSrh, Wrapping::kSrv6AroundIpv4};

struct Sample {
  Envelope envelope;
  Transport transport;
  Octets payload;

  Octets frame() const;
  // Cut right behind the TSETH, the least that a switch should keep, and `extra` bytes more.
  Octets trimmed_frame(std::uint8_t dscp, std::size_t extra = 0) const;
};

Sample random_sample(Random& random, Opcode opcode, Wrapping wrapping);
// One of each opcode in each wrapping.
std::vector<Sample> random_samples(Random& random);

// Spaces are skipped.
Octets from_hex(std::string_view hex);

}  // namespace weft::wire
