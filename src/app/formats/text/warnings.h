// What a reader accepted, but deserves a word.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"

namespace weft::formats {

// Each is "file:line: text".
using Warnings = std::vector<std::string>;

inline void warn(Warnings& warnings, const Location& where, const std::string& text) {
  warnings.emplace_back(InputError(where, text).what());
}

// For what may hold of every line of a file: passes on only the first warning about each subject.
class WarnOnce {
 public:
  explicit WarnOnce(Warnings& warnings) : warnings_(warnings) {}

  void operator()(std::string_view subject, const Location& where, const std::string& text) {
    if (subjects_.emplace(subject).second) warn(warnings_, where, text);
  }

 private:
  Warnings& warnings_;
  std::set<std::string> subjects_;
};

}  // namespace weft::formats
