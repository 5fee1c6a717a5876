// The API passes attributes as a struct, and a mask that says which of its members count.
#pragma once

#include <algorithm>
#include <span>

namespace weft::api {

class MaskedCopy {
 public:
  explicit MaskedCopy(int mask) : left_(mask) {}

  // Returns whether the mask has any of these bits, and clears them.
  bool take(int bits) {
    const bool present = (left_ & bits) != 0;
    left_ &= ~bits;
    return present;
  }

  template <class Member>
  bool operator()(int bit, const Member& from, Member& to) {
    if (!take(bit)) return false;
    // The member is copied as bytes, since it may be an array, or an enum whose value is out of range.
    std::ranges::copy(std::as_bytes(std::span<const Member, 1>(&from, 1)),
                      std::as_writable_bytes(std::span<Member, 1>(&to, 1)).begin());
    return true;
  }

  // Bits that nothing asked about.
  int left() const { return left_; }

 private:
  int left_;
};

}  // namespace weft::api
