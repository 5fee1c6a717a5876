// JSON as people save it: with comments, which are skipped.
#pragma once

#include <nlohmann/json.hpp>
#include <string_view>
#include <vector>

#include "app/formats/text/text_file.h"

namespace weft::formats {

// Refuses deep nesting, and a key of the outermost object that is given twice. `noun` is what such a key
// names.
nlohmann::json read_json(const TextFile& file, std::string_view noun);

// One value or more, one after another, as in JSON Lines.
std::vector<nlohmann::json> read_json_sequence(const TextFile& file);

// Whether some object seems to have the key. This is for recognising a format, and parses nothing.
bool has_json_key(std::string_view text, std::string_view key);

}  // namespace weft::formats
