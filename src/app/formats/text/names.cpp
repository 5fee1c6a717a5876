#include "app/formats/text/names.h"

#include <fmt/core.h>

#include <algorithm>

#include <numeric>

#include "app/formats/text/unmodelled.h"
#include "core/text/text.h"

namespace weft::formats {
namespace {

// Insertions, deletions, replacements and swaps of neighbours.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> two_back(b.size() + 1);
  std::vector<std::size_t> previous(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    two_back.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (swapped) row[j] = std::min(row[j], two_back[j - 2] + 1);
    }
  }
  return row.back();
}

std::string_view last_part(std::string_view name) { return name.substr(name.rfind('.') + 1); }

// Null if none is near enough to be a likely slip.
const std::string* nearest(std::string_view name, const Names& known) {
  const std::string wanted = lower_case(name.substr(0, 100));
  const std::string* best = nullptr;
  std::size_t least = std::max<std::size_t>(last_part(wanted).size() / 2, 1) + 1;
  for (const std::string& candidate : known) {
    const std::size_t distance = edit_distance(wanted, lower_case(candidate));
    if (distance >= least) continue;
    least = distance;
    best = &candidate;
  }
  return best;
}

}  // namespace

std::string either(const Names& names) { return listed(names, "or"); }

std::string unknown_name(std::string_view noun, std::string_view name, const Names& known) {
  const std::string start = fmt::format("unknown {} {}", noun, in_quotes(name));
  Names misplaced;
  Names siblings;
  for (const std::string& candidate : known) {
    if (last_part(candidate) == last_part(name)) misplaced.push_back(in_quotes(candidate));
    const std::size_t section = candidate.size() - last_part(candidate).size();
    if (name.substr(0, name.size() - last_part(name).size()) == candidate.substr(0, section)) {
      siblings.push_back(candidate.substr(section));
    }
  }
  if (!misplaced.empty()) return fmt::format("{}; did you mean {}?", start, either(misplaced));
  if (const auto why = why_unmodelled(name)) return fmt::format("{}: {}", start, *why);
  if (const std::string* near = nearest(name, known))
    return fmt::format("{}; did you mean \"{}\"?", start, *near);
  return fmt::format("{}; expected {}", start, either(siblings.empty() ? known : siblings));
}

}  // namespace weft::formats
