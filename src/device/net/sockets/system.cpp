#include "device/net/sockets/system.h"

#include <sys/random.h>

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

}  // namespace weft::net
