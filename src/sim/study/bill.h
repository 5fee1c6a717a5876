// A fabric's bill of materials: its switches and transceivers, their power and their cost.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "network/topology/topology.h"

namespace weft::study {

// The price and power of a part of one size. Other sizes are in proportion.
struct PartPrice {
  Rate size;
  double cost_usd = 0;
  double power_w = 0;
};

// The defaults are estimates; docs/plan.md says from what.
struct Prices {
  PartPrice switch_box{Rate::gbps(51'200), 90'000, 800};
  PartPrice transceiver{Rate::gbps(800), 400, 17};
  double cable_usd = 0;
  bool has_estimates = true;  // some figure is still the default
};

struct Expense {
  double power_kw = 0;
  double cost_usd = 0;
};

struct TierBill {
  std::uint64_t switches = 0;
  std::uint32_t most_ports_down = 0;
  std::uint32_t most_ports_up = 0;
};

struct Bill {
  std::vector<TierBill> tiers;  // leaves first
  // Physical modules at both ends of every link. One is as fast as a NIC, and breaks out into slower links.
  std::uint64_t transceivers = 0;
  // Counts only the ports in use, so that a scale model costs what its share of a full fabric does.
  Expense expense;
  Expense with_idle_ports;             // of whole switches and whole modules
  std::optional<std::uint64_t> paths;  // link by link, between NICs that meet at the top of a Clos
  std::size_t switches_on_longest_path = 0;
  // The most that one dead link takes: of a NIC's rate, and of the uplinks of a leaf.
  double nic_link_share = 0;
  std::optional<double> uplink_share;
};

// For a Clos, the running time grows with the number of pods and not of switches.
Bill bill_of(const topology::Topology& topology, Rate switch_capacity, const Prices& prices);

}  // namespace weft::study
