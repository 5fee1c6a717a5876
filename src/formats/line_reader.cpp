#include "formats/line_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "core/text.h"

namespace weft::formats {

bool is_digits(std::string_view field) {
  return !field.empty() && field.find_first_not_of("0123456789") == std::string_view::npos;
}

std::optional<double> parse_number(std::string_view field) {
  if (!field.starts_with('.') && !is_digits(field.substr(0, 1))) return std::nullopt;
  double value = 0;
  const auto [end, error] = std::from_chars(field.data(), field.data() + field.size(), value);
  return error == std::errc() && end == field.data() + field.size() ? std::optional(value) : std::nullopt;
}

bool LineReader::next_line() {
  rest_ = {};
  while (rest_.empty() && !unread_.empty()) {
    const std::string_view line = unread_.substr(0, unread_.find('\n'));
    unread_.remove_prefix(std::min(line.size() + 1, unread_.size()));
    ++line_;
    rest_ = trim(line.substr(0, line.find('#')));
  }
  return !rest_.empty();
}

std::string_view LineReader::peek() const {
  const std::string_view field = rest_.substr(0, rest_.find_first_of(" \t"));
  return field.substr(0, field.find("\u00a0"));
}

void LineReader::skip(std::size_t count) { rest_ = trim(rest_.substr(count)); }

std::string_view LineReader::take() {
  const std::string_view field = peek();
  skip(field.size());
  return field;
}

std::size_t LineReader::count_fields() const {
  std::size_t count = 0;
  for (LineReader ahead = *this; !ahead.take().empty();) ++count;
  return count;
}

bool LineReader::take_if(std::string_view keyword) {
  if (!equal_ignoring_case(peek(), keyword)) return false;
  skip(keyword.size());
  return true;
}

std::uint64_t LineReader::take_whole(std::string_view name, std::uint64_t min, std::uint64_t max) {
  return whole(take(), name, min, max);
}

std::uint64_t LineReader::whole(std::string_view field, std::string_view name, std::uint64_t min,
                                std::uint64_t max) const {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(field.data(), field.data() + field.size(), value);
  if (error != std::errc() || end != field.data() + field.size() || value < min || value > max) {
    fail(fmt::format("{}: expected a whole number from {} to {} in plain digits, found {}", name, min, max,
                     field.empty() ? "nothing" : in_quotes(field)));
  }
  return value;
}

}  // namespace weft::formats
