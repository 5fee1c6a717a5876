// Messages about names that the user got wrong.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"

namespace weft::formats {

// An error that is complete, so that the reader of an enclosing value passes it on unchanged.
class LocatedError : public InputError {
 public:
  LocatedError(const Location& where, const std::string& cause) : InputError(where, cause) {}
};

using Names = std::vector<std::string>;

// "a", "a or b", "a, b or c".
std::string either(const Names& names);

// `unknown key "gpsu"; did you mean "gpus"?`, or the known names if none is near.
std::string unknown_name(std::string_view noun, std::string_view name, const Names& known);

}  // namespace weft::formats
