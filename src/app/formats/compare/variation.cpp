#include "app/formats/compare/variation.h"

#include <fmt/core.h>

#include <set>

#include "core/error.h"
#include "core/text/text.h"

namespace weft::formats {
namespace {

// Separators within brackets, braces or quotes belong to a value.
std::vector<std::string_view> split_values(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  std::size_t start = 0;
  int depth = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') quoted = !quoted;
    if (quoted) continue;
    if (c == '[' || c == '{') ++depth;
    if (c == ']' || c == '}') --depth;
    if (c != separator || depth > 0) continue;
    parts.push_back(trim(text.substr(start, at - start)));
    start = at + 1;
  }
  parts.push_back(trim(text.substr(start)));
  return parts;
}

std::vector<VariedPoint> read_variation(std::string_view option, std::set<std::string>& keys_seen) {
  const Location where{"--vary " + printable(option)};
  const std::size_t equals = option.find('=');
  if (equals == std::string_view::npos) {
    throw InputError(where,
                     "expected KEY=V1,V2 or KEY1,KEY2=A1:A2,B1:B2, as in fabric.oversubscription=1,2,4");
  }
  std::vector<std::string> keys;
  for (const std::string_view key : split(option.substr(0, equals), ',')) {
    keys.push_back(lower_case(trim(key)));
    if (!keys_seen.insert(keys.back()).second) {
      throw InputError(where, fmt::format("{} is varied twice", in_quotes(keys.back())));
    }
  }
  std::vector<VariedPoint> points;
  std::set<std::string_view> steps_seen;
  for (const std::string_view step : split_values(option.substr(equals + 1), ',')) {
    if (!steps_seen.insert(step).second) throw InputError(where, in_quotes(step) + " is listed twice");
    const std::vector<std::string_view> values =
        keys.size() == 1 ? std::vector{step} : split_values(step, ':');
    if (values.size() != keys.size()) {
      throw InputError(where, fmt::format("{} keys need {} values joined by \":\", but {} has {}",
                                          keys.size(), keys.size(), in_quotes(step), values.size()));
    }
    VariedPoint& point = points.emplace_back();
    for (std::size_t i = 0; i < keys.size(); ++i) point.push_back(fmt::format("{}={}", keys[i], values[i]));
  }
  return points;
}

}  // namespace

std::vector<VariedPoint> read_variations(const std::vector<std::string>& options) {
  std::vector<VariedPoint> points(1);
  std::set<std::string> keys_seen;
  for (const std::string& option : options) {
    const std::vector<VariedPoint> steps = read_variation(option, keys_seen);
    if (points.size() * steps.size() > kMaxComparedRuns) {
      throw InputError({"--vary"},
                       fmt::format("there are more than {} combinations", grouped(kMaxComparedRuns)));
    }
    std::vector<VariedPoint> longer;
    for (const VariedPoint& point : points) {
      for (const VariedPoint& step : steps) {
        VariedPoint& both = longer.emplace_back(point);
        both.insert(both.end(), step.begin(), step.end());
      }
    }
    points = std::move(longer);
  }
  return points;
}

}  // namespace weft::formats
