// What people ask for that Weft has no model of.
#pragma once

#include <optional>
#include <string_view>

namespace weft::formats {

// A sentence, if a word of this key or value names such a thing.
std::optional<std::string_view> why_unmodelled(std::string_view name);

}  // namespace weft::formats
