// The transport's model holds for NICs and switches as the designs set them up. This finds the settings with
// which it may not.
#pragma once

#include <string_view>
#include <vector>

#include "sim/scenario/setup.h"

namespace weft::flow {

// Each in words for a note, such as "switching.dlb".
std::vector<std::string_view> unmodelled_settings(const sim::Setup& setup);

}  // namespace weft::flow
