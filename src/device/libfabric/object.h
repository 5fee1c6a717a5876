// What all of the provider's objects share: libfabric's C handle in front, and a count of their users.
#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

#include <atomic>
#include <cstdio>
#include <new>
#include <system_error>

namespace weft::fabric_provider {

// Stands in a table of operations for any that the provider lacks.
struct Unsupported {
  template <class Result, class... Arguments>
  using Function = Result (*)(Arguments...);

  template <class Result, class... Arguments>
  constexpr operator Function<Result, Arguments...>() const {  // NOLINT(google-explicit-constructor)
    return [](Arguments...) -> Result { return -FI_ENOSYS; };
  }
};
inline constexpr Unsupported kUnsupported;

// No exception may reach a C caller. libfabric's error numbers are those of errno.
int guarded(const auto& action) {
  try {
    return action();
  } catch (const std::bad_alloc&) {
    return -FI_ENOMEM;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "weft: %s\n", error.what());
    const auto* const system = dynamic_cast<const std::system_error*>(&error);
    return system != nullptr ? -system->code().value() : -FI_EINVAL;
  }
}

// Keeps an object from being closed.
class Use {
 public:
  explicit Use(std::atomic<int>& users) : users_(users) { ++users_; }
  Use(const Use&) = delete;
  Use& operator=(const Use&) = delete;
  ~Use() { --users_; }

 private:
  std::atomic<int>& users_;
};

// `Self` derives from this, and `Handle` is a struct such as fid_cq.
template <class Self, class Handle>
struct Object : Handle {
  static Self& of(Handle* handle) { return *static_cast<Self*>(handle); }
  static Self& of(::fid* handle) { return of(reinterpret_cast<Handle*>(handle)); }

  static int bind(::fid* /*other*/, std::uint64_t /*flags*/) { return -FI_ENOSYS; }
  static int control(int /*command*/, void* /*argument*/) { return -FI_ENOSYS; }

  std::atomic<int> users = 0;

 private:
  friend Self;

  Object(std::size_t kind, void* context) : Handle{} {
    static fi_ops operations{.size = sizeof(fi_ops),
                             .close =
                                 [](::fid* handle) {
                                   if (of(handle).users != 0) return -FI_EBUSY;
                                   delete &of(handle);
                                   return 0;
                                 },
                             .bind = [](::fid* handle, ::fid* other,
                                        std::uint64_t flags) { return of(handle).bind(other, flags); },
                             .control = [](::fid* handle, int command,
                                           void* argument) { return of(handle).control(command, argument); },
                             .ops_open = kUnsupported,
                             .tostr = kUnsupported,
                             .ops_set = kUnsupported};
    this->fid = {kind, context, &operations};
  }
};

template <class Self, class Handle>
int open_as(Handle** handle, auto&&... arguments) {
  return guarded([&] {
    *handle = new Self(arguments...);
    return 0;
  });
}

}  // namespace weft::fabric_provider
