// The SRv6 paths from this host to its peers, as a path file lists them.
#pragma once

#include <array>
#include <cstdint>
#include <iosfwd>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/ev.h"
#include "device/net/sockets/address.h"

namespace weft::net {

class PathTable {
 public:
  struct Path {
    wire::IpAddress destination{};
    std::optional<wire::IpAddress> segment;  // continues the path, in an SRH
  };

  // Each line is PEER PLANE DESTINATION [SEGMENT]. Throws an InputError.
  PathTable(std::istream& text, const std::string& file_name, std::uint32_t planes);

  // In each plane; none to an unknown peer.
  std::uint32_t paths_to(const Address& peer) const;
  // The peer must be known. Path numbers beyond the last one wrap round.
  const Path& path(const Address& peer, Ev ev) const;
  bool has_segments() const { return has_segments_; }

 private:
  void add(const std::string& line, std::uint32_t planes);

  std::map<Address, std::array<std::vector<Path>, kMaxPlanes>> peers_;
  bool has_segments_ = false;
};

}  // namespace weft::net
