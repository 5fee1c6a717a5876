// How a lab host's software MRC device is set up, as text.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "device/lab/plan.h"

namespace weft::lab {

// The SRv6 paths from a host to the others, or nothing if the fabric has none.
std::string paths_file(const Plan& plan, const Host& host);

using Variables = std::vector<std::pair<std::string, std::string>>;
// An empty value is one that must not be set. `paths` is where the paths' file can be read.
Variables device_variables(const Plan& plan, const Host& host, const std::string& paths);

}  // namespace weft::lab
