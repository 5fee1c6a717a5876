// The API passes attributes as a struct, and a mask that says which of its members count.
#pragma once

#include <cstring>

namespace weft::api {

class MaskedCopy {
 public:
  explicit MaskedCopy(int mask) : left_(mask) {}

  // Whether the mask has any of these bits, which are then dealt with.
  bool take(int bits) {
    const bool present = (left_ & bits) != 0;
    left_ &= ~bits;
    return present;
  }

  template <class Member>
  bool operator()(int bit, const Member& from, Member& to) {
    if (!take(bit)) return false;
    std::memcpy(static_cast<void*>(&to), static_cast<const void*>(&from), sizeof(Member));
    return true;
  }

  // Bits that nothing asked about.
  int left() const { return left_; }

 private:
  int left_;
};

}  // namespace weft::api
