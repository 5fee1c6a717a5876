#include "sim/study/bill.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "network/topology/clos.h"

namespace weft::study {
namespace {

// A node that stands for `count` with the same ports.
struct Representative {
  NodeId node{};
  std::uint64_t count = 1;
};

std::vector<Representative> representatives_of(const topology::Topology& topology) {
  std::vector<Representative> representatives;
  const topology::Clos* clos = topology.as_clos();
  if (clos == nullptr || !clos->shape().host_rates.empty()) {
    for (std::uint32_t node = 0; node < topology.nodes(); ++node) representatives.push_back({NodeId{node}});
    return representatives;
  }
  representatives.push_back({NodeId{0}, clos->gpus()});
  for (std::uint32_t tier = 0; tier < clos->tiers(); ++tier) {
    const std::uint32_t width = clos->pod_width(tier);
    std::map<std::uint32_t, Representative> by_ports;
    for (std::uint32_t pod = 0; pod < clos->switches_in(tier) / width; ++pod) {
      const Representative first{clos->node_at({.tier = tier, .pod = pod}), 0};
      by_ports.try_emplace(clos->down_ports(tier, pod), first).first->second.count +=
          std::uint64_t{width} * clos->planes();
    }
    for (const auto& [ports, representative] : by_ports) representatives.push_back(representative);
  }
  return representatives;
}

struct PortCount {
  Rate total;
  Rate up;
  Rate fastest;
  Rate fastest_up;
  std::uint32_t ports = 0;
  std::uint32_t ports_up = 0;
};

PortCount count_ports(const topology::Topology& topology, NodeId node) {
  PortCount count{.ports = topology.ports(node)};
  for (PortIndex port = 0; port < count.ports; ++port) {
    const topology::Cable cable = topology.cable(node, port);
    count.total += cable.rate;
    count.fastest = std::max(count.fastest, cable.rate);
    if (topology.level(cable.peer) <= topology.level(node)) continue;
    ++count.ports_up;
    count.up += cable.rate;
    count.fastest_up = std::max(count.fastest_up, cable.rate);
  }
  return count;
}

void charge(Expense& expense, const PartPrice& price, Rate size, std::uint64_t count) {
  const double parts = ratio(size, price.size) * static_cast<double>(count);
  expense.power_kw += parts * price.power_w / 1000;
  expense.cost_usd += parts * price.cost_usd;
}

// To the watt and the cent, so that equal fabrics tie whatever the order of their sums.
Expense total_of(const Expense& a, const Expense& b) {
  return {std::round((a.power_kw + b.power_kw) * 1000) / 1000,
          std::round((a.cost_usd + b.cost_usd) * 100) / 100};
}

std::uint64_t count_paths(const topology::ClosShape& shape) {
  std::uint64_t paths = shape.planes;
  for (const topology::ClosTier& tier : shape.tiers) {
    paths *= std::uint64_t{tier.width} * tier.bundle * tier.bundle;
  }
  return paths;
}

}  // namespace

Bill bill_of(const topology::Topology& topology, Rate switch_capacity, const Prices& prices) {
  Bill bill{.switches_on_longest_path = std::max<std::size_t>(topology.longest_path().size(), 1) - 1};
  if (const topology::Clos* clos = topology.as_clos()) bill.paths = count_paths(clos->shape());
  const Expense cables{.cost_usd = prices.cable_usd * static_cast<double>(topology.links())};
  Expense ports_in_use;
  Expense whole_parts;
  const Rate nic_rate = topology.nic_rate(GpuId{0});
  for (const auto [node, count] : representatives_of(topology)) {
    const PortCount ports = count_ports(topology, node);
    if (ports.ports > 0) {
      const Rate module = std::max(nic_rate, ports.fastest);
      const auto modules =
          static_cast<std::uint64_t>(divide_up(ports.total.in_bps(), module.in_bps())) * count;
      bill.transceivers += modules;
      charge(ports_in_use, prices.transceiver, ports.total, count);
      charge(whole_parts, prices.transceiver, module, modules);
    }
    const double share = ports.ports_up == 0 ? 0 : ratio(ports.fastest_up, ports.up);
    if (topology.is_nic(node)) {
      bill.nic_link_share = std::max(bill.nic_link_share, share);
      continue;
    }
    charge(ports_in_use, prices.switch_box, ports.total, count);
    charge(whole_parts, prices.switch_box, std::max(ports.total, switch_capacity), count);
    const std::size_t level = std::max(topology.level(node), 1U);
    if (level == 1 && ports.ports_up > 0) bill.uplink_share = std::max(bill.uplink_share.value_or(0), share);
    bill.tiers.resize(std::max(bill.tiers.size(), level));
    TierBill& tier = bill.tiers[level - 1];
    tier.switches += count;
    tier.most_ports_down = std::max(tier.most_ports_down, ports.ports - ports.ports_up);
    tier.most_ports_up = std::max(tier.most_ports_up, ports.ports_up);
  }
  bill.expense = total_of(cables, ports_in_use);
  bill.with_idle_ports = total_of(cables, whole_parts);
  return bill;
}

}  // namespace weft::study
