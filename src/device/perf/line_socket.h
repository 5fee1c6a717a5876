// The TCP connection over which the two ends of `weft perf` introduce their QPs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/descriptor.h"
#include "core/units.h"
#include "device/net/sockets/address.h"

namespace weft::perf {

inline constexpr std::uint16_t kUsualPort = 18515;

class LineSocket {
 public:
  explicit LineSocket(Descriptor socket) : socket_(std::move(socket)) {}
  // Keeps trying for a few seconds, so that the server may be started at the same time.
  static LineSocket connect(const std::string& host, std::uint16_t port);

  net::Address local_address() const { return net::SocketAddress::local_end(socket_.get()).address(); }

  // Both throw a std::runtime_error if the other end has gone or stays silent.
  void send(const std::string& line) const;
  std::string receive() const;
  // For when no more lines are expected.
  bool has_ended() const;

 private:
  Descriptor socket_;
};

class Acceptor {
 public:
  // Port 0 is any. Throws an InputError.
  Acceptor(const net::Address& address, std::uint16_t port);

  std::uint16_t port() const { return net::SocketAddress::local_end(socket_.get()).port(); }
  LineSocket accept() const;

 private:
  Descriptor socket_;
};

}  // namespace weft::perf
