#include "network/wire/dscp.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/error.h"
#include "core/text/number_text.h"
#include "core/text/text.h"

namespace weft::wire {
namespace {

struct NamedDscp {
  std::string_view name;
  CodePoint code_point;
  std::uint8_t Dscps::* member;
};

constexpr std::array<NamedDscp, 5> kCodePoints{{
    {"no-trim", CodePoint::kData, &Dscps::no_trim},
    {"trimmable", CodePoint::kTrimmable, &Dscps::trimmable},
    {"control", CodePoint::kControl, &Dscps::control},
    {"trimmed", CodePoint::kTrimmed, &Dscps::trimmed},
    {"trimmed-last-hop", CodePoint::kTrimmedLastHop, &Dscps::trimmed_last_hop},
}};
constexpr std::uint8_t kLargestDscp = 63;

// Returns the class that the item names.
CodePoint assign(std::string_view item, Dscps& dscps) {
  const std::size_t equals = item.find('=');
  const auto* const point = std::ranges::find(kCodePoints, item.substr(0, equals), &NamedDscp::name);
  if (equals == std::string_view::npos || point == kCodePoints.end()) {
    throw InputError(
        "expected CLASS=NUMBER, where CLASS is no-trim, trimmable, control, trimmed or trimmed-last-hop");
  }
  const auto value = to_number<std::uint8_t>(item.substr(equals + 1), 0, kLargestDscp);
  if (!value) {
    throw InputError(fmt::format("expected a number from 0 to {} for {}", kLargestDscp, point->name));
  }
  dscps.*point->member = *value;
  return point->code_point;
}

}  // namespace

std::uint8_t Dscps::of(CodePoint code_point) const {
  return this->*std::ranges::find(kCodePoints, code_point, &NamedDscp::code_point)->member;
}

Dscps parse_dscps(std::string_view list) {
  Dscps dscps;
  bool last_hop_given = false;
  for (const std::string_view item : split(list, ',')) {
    const CodePoint code_point = assign(item, dscps);
    last_hop_given = last_hop_given || code_point == CodePoint::kTrimmedLastHop;
    if (code_point == CodePoint::kTrimmed && !last_hop_given) dscps.trimmed_last_hop = dscps.trimmed;
  }
  for (const NamedDscp& point : kCodePoints) {
    if (is_trimmed(point.code_point) || !dscps.marks_trimmed(dscps.*point.member)) continue;
    throw InputError(fmt::format("{} is the code point of both {} and trimmed packets; give {} another",
                                 dscps.*point.member, point.name, point.name));
  }
  return dscps;
}

}  // namespace weft::wire
