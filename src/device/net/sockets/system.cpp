#include "device/net/sockets/system.h"

#include <linux/sock_diag.h>
#include <sys/random.h>

#include <array>

namespace weft::net {

std::uint32_t secret_bits() {
  std::uint32_t bits = 0;
  or_throw(getrandom(&bits, sizeof bits, 0), "draw a random key");
  return bits;
}

Descriptor open_socket(int family, int type, int protocol) {
  return Descriptor(or_throw(socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, protocol), "open a socket"));
}

bool set_option(const Descriptor& socket, int level, int name, int value) {
  return setsockopt(socket.get(), level, name, &value, sizeof value) == 0;
}

Bytes enlarge_buffers(const Descriptor& socket) {
  constexpr int kWanted = 8 << 20;
  set_option(socket, SOL_SOCKET, SO_SNDBUF, kWanted);
  set_option(socket, SOL_SOCKET, SO_RCVBUF, kWanted);
  int granted = 0;
  socklen_t size = sizeof granted;
  or_throw(getsockopt(socket.get(), SOL_SOCKET, SO_RCVBUF, &granted, &size), "size a socket's buffer");
  return Bytes(granted);
}

double receive_buffer_fill(int socket) {
  std::array<std::uint32_t, SK_MEMINFO_VARS> memory{};
  socklen_t size = sizeof memory;
  if (getsockopt(socket, SOL_SOCKET, SO_MEMINFO, memory.data(), &size) != 0) return 0;
  return static_cast<double>(memory[SK_MEMINFO_RMEM_ALLOC]) / memory[SK_MEMINFO_RCVBUF];
}

}  // namespace weft::net
