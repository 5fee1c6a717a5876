// The two kinds of JSON that define the groups of a Chakra trace: a file such as {"1": [0, 2], "2": [1, 3]},
// and the values of a metadata node.
#pragma once

#include <string_view>

#include "core/error.h"
#include "workload/traces/trace.h"

namespace weft::formats {

// The input values of a metadata node. Empty if they hold no groups. A group without ranks has all of them.
workload::GroupTable read_process_groups(std::string_view values, const Location& where);

}  // namespace weft::formats
