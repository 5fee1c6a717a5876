// Advice before a long run.
#pragma once

#include <optional>
#include <string>

#include "sim/scenario/setup.h"

namespace weft::report {

// A warning, if simulating every packet would take over ten minutes, and samples can do instead.
std::optional<std::string> sampling_advice(const sim::Setup& setup);

}  // namespace weft::report
