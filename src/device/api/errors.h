// No exception may reach a C caller. These turn them into each of the API's conventions.
#pragma once

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <new>
#include <system_error>

namespace weft::api {

inline void need(bool holds, int error = EINVAL) {
  if (!holds) throw std::system_error(error, std::generic_category());
}

// C lets an enum hold any number, and in C++ it is undefined even to read one that is out of range.
template <class Enum>
std::uint32_t number_in(const Enum& value) {
  static_assert(sizeof value == sizeof(std::uint32_t));
  std::uint32_t number = 0;
  std::memcpy(&number, &value, sizeof number);
  return number;
}

// 0, or the error number, which errno also gets. None of these is noexcept, since pthread_cancel() unwinds
// through them.
int as_number(const auto& action) {
  try {
    action();
    return 0;
  } catch (const std::system_error& error) {
    return errno = error.code().value();
  } catch (const std::bad_alloc&) {
    return errno = ENOMEM;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "weft: %s\n", error.what());
    return errno = EINVAL;
  }
}

int as_minus_one(const auto& action) { return as_number(action) == 0 ? 0 : -1; }

auto as_pointer(const auto& make) {
  decltype(make()) made = nullptr;
  as_number([&] { made = make(); });
  return made;
}

}  // namespace weft::api
