// --set KEY=VALUE.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/text/value.h"

namespace weft::formats {

struct Assignment {
  std::vector<std::string> path;  // "job", "0", "size"
  Value value;                    // null, where nothing follows the "=", takes the setting away
};

Assignment read_assignment(std::string_view typed, std::string_view option = "--set");

// Changes what a file said. Tables on the way are made as needed, an index one past the end of a list appends
// to it, and a null value erases.
void edit(Value& root, const Assignment& assignment);

// Adds to a layer of settings that will be read over others, and so holds only whole values, null ones too.
void add_to_layer(Value& layer, const Assignment& assignment);

}  // namespace weft::formats
