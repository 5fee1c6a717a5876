// IP addresses as text, as sockets want them, and as GIDs.
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "network/wire/envelope.h"

namespace weft::net {

struct Address {
  // Throws an InputError.
  static Address parse(std::string_view text);
  // RoCEv2 writes an IPv4 address as ::ffff:a.b.c.d, and so does an IPv6 socket.
  static Address from_gid(const wire::IpAddress& gid);

  wire::IpAddress gid() const;
  std::string text() const { return wire::address_text(bytes, version); }
  int family() const { return version == wire::IpVersion::kV4 ? AF_INET : AF_INET6; }
  bool is_wildcard() const { return bytes == wire::IpAddress{}; }
  // This address, moved by the distance from `from` to `to`.
  Address moved(const Address& from, const Address& to) const;

  auto operator<=>(const Address&) const = default;

  wire::IpVersion version = wire::IpVersion::kV4;
  wire::IpAddress bytes{};
};

inline constexpr Address kLoopback{wire::IpVersion::kV4, {127, 0, 0, 1}};

// A list with commas. Throws an InputError.
std::vector<Address> parse_addresses(std::string_view list);

class SocketAddress {
 public:
  SocketAddress() = default;
  SocketAddress(const Address& address, std::uint16_t port);
  // Of either IP version.
  explicit SocketAddress(const sockaddr& raw);
  static SocketAddress local_end(int socket);

  Address address() const;
  std::uint16_t port() const { return ntohs(storage_.sin6_port); }

  sockaddr* raw() { return reinterpret_cast<sockaddr*>(&storage_); }
  const sockaddr* raw() const { return reinterpret_cast<const sockaddr*>(&storage_); }
  socklen_t size() const { return storage_.sin6_family == AF_INET ? sizeof(sockaddr_in) : sizeof storage_; }

 private:
  sockaddr_in6 storage_{};  // a sockaddr_in is shorter, and has its family and port in the same place
};

}  // namespace weft::net
