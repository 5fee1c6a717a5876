// The two kinds of JSON that define the groups of a Chakra trace.
#pragma once

#include <string_view>

#include "formats/text_file.h"
#include "workload/trace/trace.h"

namespace weft::formats {

// A file such as {"1": [0, 2], "2": [1, 3]}.
bool looks_like_group_file(const TextFile& file);
workload::GroupTable read_group_file(const TextFile& file, Warnings& warnings);

// The input values of a metadata node. Empty if they hold no groups. A group without ranks has all of them.
workload::GroupTable read_process_groups(std::string_view values, const Location& where);

}  // namespace weft::formats
