#include "workload/traces/trace.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/error.h"
#include "core/text/rounded_size.h"
#include "core/text/text.h"

namespace weft::workload {

Time Replay::scaled(Time recorded) const {
  if (compute_scale == 1) return recorded;
  const bool overflows = recorded.in_seconds() * compute_scale >= Time::never().in_seconds();
  return overflows ? Time::never() : recorded.scaled(compute_scale);
}

void Replay::check_dimensions(std::uint32_t ranks) const {
  double product = 1;
  for (const std::uint32_t size : dimensions) product *= size;
  if (dimensions.empty() || product == ranks) return;
  throw InputError(
      fmt::format("its dimensions multiply to {}, but there are {}", product, counted(ranks, "rank")));
}

void TrafficSummary::add(std::string_view kind, Bytes size) {
  Tally& tally = tallies_[kind];
  ++tally.count;
  tally.bytes += size.real();
}

std::string TrafficSummary::text() const {
  std::string text;
  for (const auto& [kind, tally] : tallies_) {
    text += fmt::format("{}{} {} ({})", text.empty() ? "" : ", ", grouped(tally.count), kind,
                        rounded_size(tally.bytes));
  }
  return text.empty() ? "none" : text;
}

}  // namespace weft::workload
