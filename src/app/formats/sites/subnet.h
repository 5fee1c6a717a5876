// The nodes and cables that ibnetdiscover found, and the site that they make.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "app/formats/sites/site.h"

namespace weft::formats {

struct Subnet {
  enum class Kind : std::uint8_t { kUnknown, kSwitch, kAdapter, kRouter };

  struct Peer {
    std::string id;
    std::uint32_t port = 0;
    std::optional<Rate> rate;
    std::size_t line = 0;
  };
  struct Node {
    Kind kind = Kind::kUnknown;
    std::string description;
    std::map<std::uint32_t, Peer> ports;  // a cable is here at both its ends
    bool has_record = false;              // or it is only another's peer
  };

  std::map<std::string, Node> nodes;  // by id, such as "S-0002c90200493108"
};

// Finds the servers from the adapters' descriptions, and warns of what is left out.
Site site_of(const Subnet& subnet, const std::string& path, Warnings& warnings);

}  // namespace weft::formats
