#include "app/report/output/text_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/text/rounded_size.h"
#include "core/text/text.h"

namespace weft::report {
namespace {

// In characters, which is right for all but the wide scripts.
std::size_t width_of(std::string_view text) {
  const auto starts_character = [](char c) { return (static_cast<unsigned char>(c) & 0xc0U) != 0x80U; };
  return static_cast<std::size_t>(std::ranges::count_if(text, starts_character));
}

}  // namespace

std::string text_table(const std::vector<Row>& rows, std::string_view alignment) {
  std::vector<std::size_t> widths(alignment.size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths.at(i) = std::max(widths.at(i), width_of(row[i]));
  }
  std::string text;
  for (const Row& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::size_t padding = widths[i] - width_of(row[i]);
      const std::size_t before = alignment[i] == 'r' ? padding : 0;
      line.append(before, ' ').append(printable(row[i])).append(padding - before + 2, ' ');
    }
    text.append(line, 0, line.find_last_not_of(' ') + 1).push_back('\n');
  }
  return text;
}

std::string readable(Time time) {
  if (time >= Time::seconds(1)) return fmt::format("{:.4f} s", time.in_seconds());
  if (time < Time::us(100)) return fmt::format("{:.2f} us", time.in_us());
  const auto tenths = static_cast<std::uint64_t>((time + Time::ns(50)) / Time::ns(100));
  return fmt::format("{}.{} us", grouped(tenths / 10), tenths % 10);
}

std::string readable(Bytes size) { return rounded_size(size.real()); }

std::string rounded_count(double count) { return grouped(static_cast<std::uint64_t>(std::round(count))); }

std::string readable_percent(double share) {
  return share > 0 && share < 0.001 ? fmt::format("{:.2g}%", share * 100)
                                    : fmt::format("{:.1f}%", share * 100);
}

std::string readable_availability(double share) { return fmt::format("{:.3f}%", share * 100); }

std::string readable_figure(double figure) {
  return figure >= 999.5 ? grouped(static_cast<std::uint64_t>(std::round(figure)))
                         : fmt::format("{:.3g}", figure);
}

std::string readable_seconds(double seconds) {
  if (seconds < 10) return fmt::format("{:.2f} s", seconds);
  if (seconds < 120) return fmt::format("{:.0f} s", seconds);
  if (seconds < 7200) return fmt::format("{:.0f} min", seconds / 60);
  return fmt::format("{:.1f} h", seconds / 3600);
}

}  // namespace weft::report
