#include "app/formats/text/line_reader.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/text/number_text.h"
#include "core/text/text.h"

namespace weft::formats {

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

std::string_view after_comments(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\u00a0";
  while (!text.empty()) {
    if (static_cast<unsigned char>(text.front()) <= ' ') {
      text.remove_prefix(1);
    } else if (text.starts_with(kNoBreakSpace)) {
      text.remove_prefix(kNoBreakSpace.size());
    } else if (text.starts_with("//") || text.starts_with('#')) {
      take_line(text);
    } else if (const std::size_t end = text.starts_with("/*") ? text.find("*/", 2) : std::string_view::npos;
               end != std::string_view::npos) {
      text.remove_prefix(end + 2);
    } else {
      break;
    }
  }
  return text;
}

bool LineReader::next_line() {
  rest_ = {};
  while (rest_.empty() && !unread_.empty()) {
    const std::string_view line = take_line(unread_);
    ++line_;
    rest_ = trim(line.substr(0, line.find('#')));
  }
  return !rest_.empty();
}

std::string_view LineReader::peek() const {
  std::size_t end = 0;
  while (end < rest_.size() && rest_[end] != ' ' && rest_[end] != '\t' &&
         !rest_.substr(end).starts_with("\u00a0"))
    ++end;
  return rest_.substr(0, end);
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
  if (const auto value = to_number<std::uint64_t>(field, min, max)) return *value;
  fail(fmt::format("{}: expected a whole number from {} to {} in plain digits, found {}", name, min, max,
                   field.empty() ? "nothing" : in_quotes(field)));
}

}  // namespace weft::formats
