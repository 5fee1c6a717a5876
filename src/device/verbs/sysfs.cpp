// What NCCL and its plugins read about a device in /sys, where weft0 has no folder. Other paths pass through.
//
// The C library's headers would make these functions inline, or give them other names.
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace {

constexpr std::string_view kDeviceLink = "/sys/class/infiniband/weft0/device";
constexpr std::string_view kPciPath = "/sys/devices/pci0000:00/0000:00:00.0";
constexpr std::string_view kGidType = "RoCE v2\n";

// The declarations promise the compiler that a path is not null, and programs do not all keep to that.
std::string_view path_in(const char* path) {
  const char* const volatile unknown = path;
  return unknown == nullptr ? "" : path;
}

template <class Function>
Function* next_named(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

int file_of_gid_type(int flags) {
  const int file = memfd_create("gid-type", (flags & O_CLOEXEC) != 0 ? MFD_CLOEXEC : 0);
  if (file < 0 || pwrite(file, kGidType.data(), kGidType.size(), 0) >= 0) return file;
  close(file);
  return -1;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved.
extern "C" [[gnu::visibility("default")]] char* realpath(const char* path, char* resolved) noexcept {
  static auto* const real = next_named<char*(const char*, char*)>("realpath");
  if (path_in(path) != kDeviceLink) return real(path, resolved);
  if (resolved == nullptr) return strndup(kPciPath.data(), kPciPath.size());
  resolved[kPciPath.copy(resolved, kPciPath.size())] = '\0';
  return resolved;
}

extern "C" [[gnu::visibility("default")]] int open(const char* path, int flags, ...) {
  static auto* const real = next_named<int(const char*, int, ...)>("open");
  const std::string_view name = path_in(path);
  if (name.starts_with("/sys/class/infiniband/weft0/ports/") &&
      name.find("/gid_attrs/types/") != std::string_view::npos)
    return file_of_gid_type(flags);
  if ((flags & O_CREAT) == 0 && (flags & O_TMPFILE) != O_TMPFILE) return real(path, flags);
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = va_arg(rest, mode_t);
  va_end(rest);
  return real(path, flags, mode);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
