#include "network/wire/fabric_addresses.h"

#include "network/wire/bit_fields.h"

namespace weft::wire {
namespace {

constexpr std::uint32_t kNicBlock = 0xfd00000a;
constexpr std::uint32_t kLinkBlock = 0xfd00000b;
constexpr std::uint32_t kFirstIpv4Nic = 0x0a000001;

IpAddress starting_with(std::uint32_t first_word, std::uint32_t second_word = 0) {
  IpAddress address{};
  kAt<0, 32>.store(address.data(), first_word);
  kAt<32, 32>.store(address.data(), second_word);
  return address;
}

}  // namespace

IpAddress usid_address(const UsidList& usids, unsigned first, unsigned end) {
  IpAddress address = starting_with(kUsidBlock);
  for (unsigned position = first; position < end; ++position) {
    kAt<0, 16>.store(&address.at(4 + 2 * (position - first)), index_of(usids.at(position)));
  }
  return address;
}

IpAddress usid_address(Usid usid) { return starting_with(kUsidBlock, std::uint32_t{index_of(usid)} << 16); }

IpAddress nic_address(NicAddress nic, IpVersion version) {
  if (version == IpVersion::kV4) return starting_with(kFirstIpv4Nic + index_of(nic));
  IpAddress address = starting_with(kNicBlock, index_of(nic));
  address.back() = 1;
  return address;
}

IpAddress link_address(NodeId upper, PortIndex port, LinkEnd end) {
  IpAddress address = starting_with(kLinkBlock, index_of(upper));
  kAt<96, 16>.store(address.data(), port);
  address.back() = index_of(end);
  return address;
}

MacAddress mac_address(NodeId node, PortIndex port) {
  MacAddress address{0x02};
  kAt<8, 24>.store(address.data(), index_of(node));
  kAt<32, 16>.store(address.data(), port);
  return address;
}

}  // namespace weft::wire
