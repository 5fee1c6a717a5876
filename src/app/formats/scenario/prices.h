// The price tables of --prices.
#pragma once

#include <optional>
#include <string>

#include "app/formats/text/warnings.h"
#include "core/text/value.h"
#include "sim/study/bill/prices.h"

namespace weft::formats {

// A prices file is recognised by its tables, none of which a scenario has.
bool looks_like_prices(const Value& root);

// It is empty without a file. A design that is neither built in nor in `scenario` draws a warning, and one
// of the scenario that has no prices gets those of its base.
study::PriceList read_prices(const std::optional<std::string>& path, const Value& scenario,
                             Warnings& warnings);

}  // namespace weft::formats
