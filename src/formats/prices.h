// The price table of --prices.
#pragma once

#include <optional>
#include <string>

#include "formats/text_file.h"
#include "study/bill.h"

namespace weft::formats {

// What the file leaves out keeps its default, as does everything without a file.
study::Prices read_prices(const std::optional<std::string>& path, Warnings& warnings);

}  // namespace weft::formats
