// The clock, randomness and sockets of the machine.
#pragma once

#include <sys/socket.h>

#include <chrono>
#include <cstdint>

#include "core/descriptor.h"
#include "core/units.h"

namespace weft::net {

// Counts from its construction.
class Stopwatch {
 public:
  Time elapsed() const {
    return Time::ns(std::chrono::nanoseconds(std::chrono::steady_clock::now() - start_).count());
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

constexpr std::chrono::nanoseconds to_chrono(Time time) {
  return std::chrono::nanoseconds(time / Time::ns(1));
}

// Random bits from the kernel, so that one memory key says nothing about the next.
std::uint32_t secret_bits();

// The socket does not block, and is closed on exec.
Descriptor open_socket(int family, int type, int protocol = 0);
// False if the kernel lacks the option or refuses it.
bool set_option(const Descriptor& socket, int level, int name, int value);
// Asks for large buffers, and returns the size that the kernel granted for receiving.
Bytes enlarge_buffers(const Descriptor& socket);

// The share of a socket's receive buffer that is in use, or zero if the kernel does not say.
double receive_buffer_fill(int socket);

inline timespec to_timespec(Time span) {
  return {span / Time::seconds(1), span % Time::seconds(1) / Time::ns(1)};
}

}  // namespace weft::net
