// Errors in what the user gave us (exit status 2), and checks of our own invariants.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

// A place in the user's input. `file` may also name a command-line option, and line 0 is the whole of it.
struct Location {
  std::string file;
  std::size_t line = 0;
};

// what() is "file:line: cause".
class InputError : public std::runtime_error {
 public:
  explicit InputError(const std::string& cause) : std::runtime_error(cause) {}
  InputError(const Location& where, const std::string& cause);
  const Location& where() const { return where_; }

 private:
  Location where_;
};

// Settings that cannot work together, found by code that does not know where they were written.
// The reader of the scenario turns it into an InputError at the first of `keys` that the user set.
class SettingError : public InputError {
 public:
  SettingError(std::vector<std::string> keys, const std::string& cause)
      : InputError(cause), keys_(std::move(keys)) {}
  const std::vector<std::string>& keys() const { return keys_; }

 private:
  std::vector<std::string> keys_;
};

[[noreturn]] void fail_invariant(std::string_view broken);

// Throws std::logic_error. It stays on in optimised builds: a wrong number is worse than none.
inline void ensure(bool holds, std::string_view invariant) {
  if (!holds) fail_invariant(invariant);
}

}  // namespace weft
