// A span of whole seconds, for the weeks and months that Time cannot hold.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/units.h"

namespace weft {

class Period : public Quantity<Period> {
 public:
  static constexpr std::int64_t kSecondsInDay = 86'400;

  constexpr Period() = default;
  static constexpr Period seconds(std::int64_t count) { return of(count); }
  static constexpr Period days(std::int64_t count) { return of(count * kSecondsInDay); }

  constexpr std::int64_t count() const { return count_; }
  constexpr double in_seconds() const { return static_cast<double>(count_); }
};

// "30d", "30 days" or "12h". Throws an InputError without a location.
Period parse_period(std::string_view text);
std::string to_text(Period period);

}  // namespace weft
