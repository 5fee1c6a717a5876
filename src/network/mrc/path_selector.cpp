#include "network/mrc/path_selector.h"

#include <algorithm>
#include <array>

#include "core/error.h"

namespace weft::mrc {

SelectorMaker make_oblivious;
SelectorMaker make_reps;

namespace {

constexpr auto kSelectorTypes = std::to_array<SelectorType>({
    {.name = kEvSet, .make = nullptr, .avoids_faults = true},
    {.name = "reps", .make = make_reps, .avoids_faults = true, .needs_every_ack = true},
    {.name = "oblivious", .make = make_oblivious},
});

}  // namespace

std::span<const SelectorType> selector_types() { return kSelectorTypes; }

const SelectorType& selector_type(std::string_view name) {
  const auto* const found = std::ranges::find(kSelectorTypes, name, &SelectorType::name);
  ensure(found != kSelectorTypes.end(), "a path selection has been checked against the table");
  return *found;
}

}  // namespace weft::mrc
