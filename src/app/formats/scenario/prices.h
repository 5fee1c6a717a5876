// The price table of --prices.
#pragma once

#include <optional>
#include <string>

#include "app/formats/text/warnings.h"
#include "core/text/value.h"
#include "sim/study/bill.h"

namespace weft::formats {

// A prices file is recognised by its tables, none of which a scenario has.
bool looks_like_prices(const Value& root);

// What the file leaves out keeps its default, as does everything without a file.
study::Prices read_prices(const std::optional<std::string>& path, Warnings& warnings);

}  // namespace weft::formats
