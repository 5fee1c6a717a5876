// A real cluster's network as its own tools describe it, with their names.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "app/formats/text/warnings.h"
#include "network/topology/link_list.h"
#include "network/topology/settings.h"

namespace weft::formats {

inline constexpr std::size_t kMaxSiteNodes = 1U << 17;

struct Site {
  // A position in `switches`.
  enum class SwitchId : std::uint32_t {};

  struct Switch {
    std::string name;
    std::vector<std::string> other_names;
  };
  // A rate that the file does not give is the scenario's nic_rate.
  struct Port {
    SwitchId leaf{};
    std::optional<Rate> rate;
  };
  struct Nic {
    std::string name;
    std::vector<Port> ports;
    bool is_missing = false;  // its one port then says where it would be cabled
  };
  struct Server {
    std::string name;
    std::vector<Nic> nics;  // as many in each server
    bool has_host_name = true;
  };
  struct Cable {
    SwitchId lower{};
    SwitchId upper{};
    std::optional<Rate> rate;
  };

  std::string path;
  std::vector<Switch> switches;
  std::vector<Server> servers;  // in the natural order of their names
  std::vector<Cable> cables;
  // Otherwise the file only says what lies under what. A server then has one Nic with a port for each of its
  // leaves, and there is one cable from a switch to each parent, after those from its children.
  bool has_cables = true;
};

// Of all its ports, as far as the file gives them.
Rate rate_of(const Site::Nic& nic);
// Of equal NICs the first are kept.
void keep_fastest(std::vector<Site::Nic>& nics, std::size_t count);

// "node2" comes before "node10".
bool in_natural_order(std::string_view one, std::string_view other);

// Takes from the settings what the file leaves open. `cluster.gpus_per_server` must be a multiple of the NICs
// in a server, or a divisor.
topology::LinkList link_list_of(const Site& site, const topology::ClusterSettings& cluster,
                                const topology::FabricSettings& fabric);

// With the default settings, and one GPU for each NIC.
topology::LinkList link_list_of(const Site& site);

}  // namespace weft::formats
