// A number of bytes, rounded for reading.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace weft {

// "2.05 GB". `bytes` is a real number, since a sum of sizes may not fit in Bytes.
inline std::string rounded_size(double bytes) {
  std::string_view unit = "B";
  for (const std::string_view larger : {"kB", "MB", "GB", "TB", "PB", "EB", "ZB"}) {
    if (bytes < 999.5) break;
    bytes /= 1000;
    unit = larger;
  }
  return fmt::format("{:.3g} {}", bytes, unit);
}

}  // namespace weft
