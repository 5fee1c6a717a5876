// A fabric's bill of materials: its switches, NICs, transceivers and cables, their power and their cost.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "sim/scenario/setup.h"
#include "sim/study/bill/prices.h"

namespace weft::study {

struct Expense {
  double power_kw = 0;
  double cost_usd = 0;
};

struct TierBill {
  std::uint64_t switches = 0;
  std::uint32_t most_ports_down = 0;
  std::uint32_t most_ports_up = 0;
};

struct BillItem {
  std::string_view part;
  Rate size;
  double count = 0;  // a part that is not all in use may count as a fraction
  Expense expense;
  bool is_estimate = true;
};

struct Bill {
  std::vector<TierBill> tiers;  // leaves first
  // Physical modules at both ends of every optical link. One is as fast as a NIC, and breaks out into slower
  // links.
  std::uint64_t transceivers = 0;
  // Otherwise the items are only the ports in use, so that a scale model costs its share of a full fabric.
  bool has_whole_parts = false;
  std::vector<BillItem> items;
  Expense expense;                     // of the items
  Expense with_idle_ports;             // of whole switches and whole modules
  std::optional<std::uint64_t> paths;  // link by link, between NICs that meet at the top of a Clos
  std::size_t switches_on_longest_path = 0;
  // The most that one dead link takes: of a NIC's rate, and of the uplinks of a leaf.
  double nic_link_share = 0;
  std::optional<double> uplink_share;

  bool has_estimates() const { return std::ranges::any_of(items, &BillItem::is_estimate); }
};

Bill bill_of(const sim::Setup& setup, const Prices& prices);

}  // namespace weft::study
