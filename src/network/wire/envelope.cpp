#include "network/wire/envelope.h"

#include <arpa/inet.h>

namespace weft::wire {

std::string address_text(const IpAddress& address, IpVersion version) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(version == IpVersion::kV4 ? AF_INET : AF_INET6, address.data(), text.data(), text.size());
  return text.data();
}

}  // namespace weft::wire
