// TOML into a tree of located values. Keys become lower case, so that their case does not matter.
#pragma once

#include <string_view>

#include "app/formats/text/text_file.h"
#include "core/text/value.h"

namespace weft::formats {

Value read_toml(const TextFile& file);

// A value as typed in a shell: TOML, or else text without quotes, or a list of those with or without
// brackets. Empty text gives a null value.
Value read_typed_value(std::string_view typed, const Location& where);

}  // namespace weft::formats
