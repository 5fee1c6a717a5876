// Plain numbers from text, the same in every locale: no blanks, no "+", no grouping and no decimal comma.
#pragma once

#include <charconv>
#include <cmath>
#include <limits>
#include <optional>
#include <string_view>
#include <type_traits>

namespace weft {

inline constexpr std::string_view kDigits = "0123456789";

constexpr bool starts_with_digit(std::string_view text) {
  return !text.empty() && text.front() >= '0' && text.front() <= '9';
}

constexpr bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of(kDigits) == std::string_view::npos;
}

// Takes a number off the front of `text`. Empty, with `text` as it was, if there is none that `Number` can
// hold. "inf" and "nan" are no numbers.
template <class Number, int Base = 10>
std::optional<Number> take_number(std::string_view& text) {
  Number value{};
  std::from_chars_result parsed{};
  if constexpr (std::is_floating_point_v<Number>) {
    parsed = std::from_chars(text.data(), text.data() + text.size(), value);
    if (!std::isfinite(value)) return std::nullopt;
  } else {
    parsed = std::from_chars(text.data(), text.data() + text.size(), value, Base);
  }
  if (parsed.ec != std::errc()) return std::nullopt;
  text.remove_prefix(static_cast<std::size_t>(parsed.ptr - text.data()));
  return value;
}

// Empty unless the whole of `text` is a number from `least` to `most`.
template <class Number>
std::optional<Number> to_number(std::string_view text,
                                std::type_identity_t<Number> least = std::numeric_limits<Number>::lowest(),
                                std::type_identity_t<Number> most = std::numeric_limits<Number>::max()) {
  const std::optional<Number> value = take_number<Number>(text);
  if (!value || !text.empty() || *value < least || *value > most) return std::nullopt;
  return value;
}

}  // namespace weft
