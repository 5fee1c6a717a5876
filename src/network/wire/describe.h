// Decoded frames as named values, as lines of text and in sum, for people and their scripts.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "network/wire/decode.h"

namespace weft::wire {

struct Field {
  std::string_view name;
  // Values of 64 bits are hexadecimal text, since many readers of JSON would round them.
  std::variant<std::monostate, bool, std::int64_t, std::string> value;
};

// Always type, psn, dqp, trimmed, icrc_ok and outer_destination, and then the fields that the frame has.
std::vector<Field> list_fields(const Decoded& decoded);

// The addresses, the type and what matters most for that type.
std::string summarise(const Decoded& decoded);

// Counts the frames of a capture.
struct FrameTally {
  void add(const Decoded& decoded);
  // "12 frames: 10 MRC, 1 damaged".
  std::string text() const;

  std::uint64_t frames = 0;
  std::uint64_t mrc = 0;
  std::uint64_t damaged = 0;
};

}  // namespace weft::wire
