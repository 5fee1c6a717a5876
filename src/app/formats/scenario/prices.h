// The price tables of --prices.
#pragma once

#include <optional>
#include <string>

#include "app/formats/text/names.h"
#include "app/formats/text/warnings.h"
#include "core/text/value.h"
#include "sim/study/bill/prices.h"

namespace weft::formats {

// A prices file is recognised by its tables, none of which a scenario has.
bool looks_like_prices(const Value& root);

// It is empty without a file. A design that is neither built in nor one of `own_designs` draws a warning.
study::PriceList read_prices(const std::optional<std::string>& path, const Names& own_designs,
                             Warnings& warnings);

}  // namespace weft::formats
