// Quantities as people write them, both ways.
#pragma once

#include <string>
#include <string_view>

#include "core/units.h"

namespace weft {

// Each throws an InputError, without a location, that says what was expected. None accepts a negative value.
Time parse_time(std::string_view text);        // "1.5us", "1.5 µs"; a bare number is an error
Bytes parse_bytes(std::string_view text);      // "2MB" is decimal, "2MiB" binary, "4096" bytes
Rate parse_rate(std::string_view text);        // "400G", "400Gbps", "400 Gb/s", "50GB/s"
double parse_fraction(std::string_view text);  // "0.01" or "1%"

// A decimal number from `least` to `most`. Throws an InputError.
std::uint64_t parse_number(std::string_view text, std::uint64_t least, std::uint64_t most);

// Exact and short: parsing the text gives the value back.
std::string to_text(Time time);
std::string to_text(Bytes size);
std::string to_text(Rate rate);

}  // namespace weft
