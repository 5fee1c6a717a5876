#include "sim/study/bill/bill.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "network/topology/clos.h"
#include "sim/study/bill/racks.h"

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

// How many parts of each kind and size, counted whole and by the ports in use.
class Parts {
 public:
  void add(std::string_view part, const PartPrice& price, Rate size, double whole, double in_use) {
    const auto is_same = [&](const Entry& each) { return each.part == part && each.size == size; };
    auto entry = std::ranges::find_if(entries_, is_same);
    if (entry == entries_.end()) entry = entries_.insert(entry, {part, price, size});
    entry->whole += whole;
    entry->in_use += in_use;
  }

  std::vector<BillItem> items(bool whole) const {
    std::vector<BillItem> items;
    for (const Entry& each : entries_) {
      const double count = whole ? each.whole : each.in_use;
      const double priced = count * ratio(each.size, each.price.size);
      if (count <= 0) continue;
      // To the watt and the cent, so that equal fabrics tie whatever the order of their sums.
      items.push_back({each.part,
                       each.size,
                       count,
                       {std::round(priced * each.price.power_w) / 1000,
                        std::round(priced * each.price.cost_usd * 100) / 100},
                       each.price.is_estimate});
    }
    return items;
  }

 private:
  struct Entry {
    std::string_view part;
    PartPrice price;
    Rate size;
    double whole = 0;
    double in_use = 0;
  };

  std::vector<Entry> entries_;
};

Expense total_of(const std::vector<BillItem>& items) {
  Expense sum;
  for (const BillItem& item : items) {
    sum.power_kw += item.expense.power_kw;
    sum.cost_usd += item.expense.cost_usd;
  }
  return {std::round(sum.power_kw * 1000) / 1000, std::round(sum.cost_usd * 100) / 100};
}

constexpr std::string_view kTransceiver = "transceiver";

// Returns how many links are copper. Each takes the place of two transceivers.
std::uint64_t add_copper(Parts& parts, const topology::Topology& topology, const Prices& prices) {
  const topology::Clos* clos = topology.as_clos();
  std::uint64_t links = 0;
  for (std::uint32_t gpu = 0; clos != nullptr && gpu < clos->gpus(); ++gpu) {
    const std::optional<double> length = host_cable_length(clos->shape(), prices.rack_gpus, gpu);
    if (!length || *length > std::max(prices.copper_reach_m, prices.active_copper_reach_m)) continue;
    const Rate rate = clos->nic_rate(GpuId{gpu});
    const bool is_passive = *length <= prices.copper_reach_m;
    parts.add(is_passive ? "copper" : "active_copper", is_passive ? prices.copper : prices.active_copper,
              rate, 1, 1);
    parts.add(kTransceiver, prices.transceiver, clos->host_link_rate(), -2,
              -2 * ratio(rate, clos->host_link_rate()));
    ++links;
  }
  return links;
}

void add_to_tier(Bill& bill, std::size_t level, const PortCount& ports, std::uint64_t switches) {
  bill.tiers.resize(std::max(bill.tiers.size(), level));
  TierBill& tier = bill.tiers[level - 1];
  tier.switches += switches;
  tier.most_ports_down = std::max(tier.most_ports_down, ports.ports - ports.ports_up);
  tier.most_ports_up = std::max(tier.most_ports_up, ports.ports_up);
}

std::uint64_t count_paths(const topology::ClosShape& shape) {
  std::uint64_t paths = shape.planes;
  for (const topology::ClosTier& tier : shape.tiers) {
    paths *= std::uint64_t{tier.width} * tier.bundle * tier.bundle;
  }
  return paths;
}

bool uses_anothers_nic(const topology::Topology& topology, const topology::ClusterSettings& cluster,
                       NodeId node) {
  return !cluster.nic_owners.empty() && topology.is_nic(node) &&
         node_of(cluster.nic_of(GpuId{index_of(node)})) != node;
}

}  // namespace

Bill bill_of(const sim::Setup& setup, const Prices& prices) {
  const topology::Topology& topology = *setup.topology;
  const topology::Clos* clos = topology.as_clos();
  Bill bill{.has_whole_parts = clos != nullptr && clos->shape().is_full_scale,
            .switches_on_longest_path = std::max<std::size_t>(topology.longest_path().size(), 1) - 1};
  if (clos != nullptr) bill.paths = count_paths(clos->shape());
  const Rate nic_rate =
      clos != nullptr ? clos->host_link_rate() * clos->planes() : topology.nic_rate(GpuId{0});
  Parts parts;
  for (const auto [node, number] : representatives_of(topology)) {
    const topology::ClusterSettings& cluster = setup.scenario.cluster;
    if (uses_anothers_nic(topology, cluster, node)) continue;
    const PortCount ports = count_ports(topology, node);
    const auto count = static_cast<double>(number);
    const double share = ports.ports_up == 0 ? 0 : ratio(ports.fastest_up, ports.up);
    if (topology.is_nic(node)) {
      const double nics = cluster.nic_owners.empty() ? count / cluster.gpus_per_nic() : count;
      parts.add("nic", prices.nic, ports.total, nics, nics);
      bill.nic_link_share = std::max(bill.nic_link_share, share);
    } else {
      const std::size_t level = std::max(topology.level(node), 1U);
      const Rate capacity = std::max(ports.total, *setup.scenario.fabric.switch_capacity);
      parts.add(level == 1 ? "leaf" : "switch", level == 1 ? prices.leaf : prices.switch_box, capacity, count,
                count * ratio(ports.total, capacity));
      if (level == 1 && ports.ports_up > 0)
        bill.uplink_share = std::max(bill.uplink_share.value_or(0), share);
      add_to_tier(bill, level, ports, number);
    }
    const Rate module = std::max(nic_rate, ports.fastest);
    const auto modules =
        static_cast<std::uint64_t>(divide_up(ports.total.in_bps(), module.in_bps())) * number;
    bill.transceivers += modules;
    parts.add(kTransceiver, prices.transceiver, module, static_cast<double>(modules),
              count * ratio(ports.total, module));
  }
  const std::uint64_t copper = add_copper(parts, topology, prices);
  bill.transceivers -= std::min(2 * copper, bill.transceivers);
  if (const auto fibres = static_cast<double>(topology.links() - copper); prices.fibre_usd > 0) {
    const Rate rate = topology.host_link_rate();
    parts.add("cable", {rate, prices.fibre_usd, 0, false}, rate, fibres, fibres);
  }
  bill.items = parts.items(bill.has_whole_parts);
  bill.expense = total_of(bill.items);
  bill.with_idle_ports = total_of(parts.items(true));
  return bill;
}

}  // namespace weft::study
