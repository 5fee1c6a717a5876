// One rank's Chakra trace as JSON, in any of three layouts: that of Chakra's JSON feeder, that of STAGE's
// JSON backend, and the messages that chakra_jsonizer prints one after another.
#pragma once

#include <string_view>
#include <vector>

#include "app/formats/text/text_file.h"
#include "app/formats/traces/chakra_file.h"

namespace weft::formats {

bool looks_like_chakra_json(std::string_view text);

std::vector<ChakraNode> read_chakra_json(const TextFile& file);

}  // namespace weft::formats
