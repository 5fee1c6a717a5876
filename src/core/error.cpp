#include "core/error.h"

namespace weft {
namespace {

std::string prefix(const Location& where) {
  if (where.file.empty()) return "";
  if (where.line == 0) return where.file + ": ";
  return where.file + ":" + std::to_string(where.line) + ": ";
}

}  // namespace

InputError::InputError(const Location& where, const std::string& cause)
    : std::runtime_error(prefix(where) + cause), where_(where) {}

void fail_invariant(std::string_view broken) {
  throw std::logic_error("a check of Weft's own failed: " + std::string(broken));
}

}  // namespace weft
