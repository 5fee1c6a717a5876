// A file descriptor that closes itself, and the failure of a system call as an exception.
#pragma once

#include <unistd.h>

#include <cerrno>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace weft {

// Passes on the result of a system call. If it is negative, throws "cannot ACTION: cause".
template <class Result>
Result or_throw(Result result, std::string_view action) {
  if (result >= 0) return result;
  const int cause = errno;
  throw std::system_error(cause, std::generic_category(), std::string("cannot ").append(action));
}

class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }

  // Negative if there is none.
  int get() const { return number_; }

 private:
  int number_ = -1;
};

}  // namespace weft
