#include "device/net/sockets/address.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "core/descriptor.h"
#include "core/error.h"
#include "core/text/text.h"

namespace weft::net {
namespace {

constexpr std::array<std::uint8_t, 12> kMappedPrefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF};

}  // namespace

Address Address::parse(std::string_view text) {
  const std::string terminated(trim(text));
  Address address;
  if (inet_pton(AF_INET, terminated.c_str(), address.bytes.data()) == 1) return address;
  if (inet_pton(AF_INET6, terminated.c_str(), address.bytes.data()) == 1) return from_gid(address.bytes);
  throw InputError(fmt::format("expected an IPv4 or IPv6 address, not {}", in_quotes(text)));
}

Address Address::from_gid(const wire::IpAddress& gid) {
  if (!std::equal(kMappedPrefix.begin(), kMappedPrefix.end(), gid.begin()))
    return {wire::IpVersion::kV6, gid};
  return {wire::IpVersion::kV4, {gid[12], gid[13], gid[14], gid[15]}};
}

wire::IpAddress Address::gid() const {
  if (version == wire::IpVersion::kV6) return bytes;
  wire::IpAddress gid{};
  std::copy_n(bytes.begin(), 4, std::ranges::copy(kMappedPrefix, gid.begin()).out);
  return gid;
}

Address Address::moved(const Address& from, const Address& to) const {
  Address result{version};
  int carry = 0;
  for (std::size_t index = bytes.size(); index-- > 0; carry >>= 8) {
    carry += bytes[index] + to.bytes[index] - from.bytes[index];
    result.bytes[index] = static_cast<std::uint8_t>(carry);
  }
  return result;
}

std::vector<Address> parse_addresses(std::string_view list) {
  std::vector<Address> addresses;
  for (const std::string_view item : split(list, ',')) addresses.push_back(Address::parse(item));
  return addresses;
}

SocketAddress::SocketAddress(const Address& address, std::uint16_t port) {
  if (address.version == wire::IpVersion::kV4) {
    sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(port)};
    std::memcpy(&v4.sin_addr, address.bytes.data(), sizeof v4.sin_addr);
    std::memcpy(&storage_, &v4, sizeof v4);
  } else {
    storage_ = {.sin6_family = AF_INET6, .sin6_port = htons(port)};
    std::memcpy(&storage_.sin6_addr, address.bytes.data(), address.bytes.size());
  }
}

SocketAddress::SocketAddress(const sockaddr& raw) {
  std::memcpy(&storage_, &raw, raw.sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof storage_);
}

SocketAddress SocketAddress::local_end(int socket) {
  SocketAddress end;
  socklen_t size = sizeof end.storage_;
  or_throw(getsockname(socket, end.raw(), &size), "read a socket's address");
  return end;
}

Address SocketAddress::address() const {
  Address address;
  if (storage_.sin6_family == AF_INET) {
    sockaddr_in v4{};
    std::memcpy(&v4, &storage_, sizeof v4);
    std::memcpy(address.bytes.data(), &v4.sin_addr, sizeof v4.sin_addr);
    return address;
  }
  std::memcpy(address.bytes.data(), &storage_.sin6_addr, address.bytes.size());
  return Address::from_gid(address.bytes);
}

}  // namespace weft::net
