#include "app/formats/sites/site.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <span>

#include "app/formats/text/input_limits.h"
#include "core/ev.h"
#include "core/text/number_text.h"
#include "core/text/text.h"

namespace weft::formats {
namespace {

using topology::LinkList;

template <class T>
const T& for_tier(const std::vector<T>& values, std::size_t tier) {
  return values[std::min(tier, values.size() - 1)];
}

class SiteCabling {
 public:
  SiteCabling(const Site& site, const topology::ClusterSettings& cluster,
              const topology::FabricSettings& fabric)
      : site_(site), cluster_(cluster), fabric_(fabric), below_(site.switches.size()) {}

  LinkList list() && {
    const std::uint64_t gpus = site_.servers.size() * cluster_.gpus_per_server;
    if (gpus > kMaxSiteNodes || gpus * site_.switches.size() > topology::kMaxListedRoutes) {
      refuse(fmt::format("a site may have at most {} GPUs, and GPUs times switches may be at most {}",
                         grouped(kMaxSiteNodes), grouped(topology::kMaxListedRoutes)));
    }
    list_.gpu_numbers.resize(gpus);
    list_.switch_numbers.resize(site_.switches.size());
    std::iota(list_.gpu_numbers.begin(), list_.gpu_numbers.end(), 0U);
    std::iota(list_.switch_numbers.begin(), list_.switch_numbers.end(), list_.gpus());
    for (const Site::Server& server : site_.servers) add_server(server);
    for (const Site::Switch& each : site_.switches) {
      for (const std::string& name : each.other_names) facts_.other_names.emplace_back(name, next_node());
      list_.names.push_back(each.name);
    }
    site_.has_cables ? add_cables() : size_uplinks();
    check_ports();
    facts_.has_rates = site_.has_cables;
    list_.site = std::move(facts_);
    return std::move(list_);
  }

 private:
  // What lies under a switch.
  struct Below {
    double gbps = 0;
    std::size_t tier = 0;
  };

  [[noreturn]] void refuse(const std::string& cause) const { throw InputError({site_.path}, cause); }
  NodeId next_node() const { return NodeId{static_cast<std::uint32_t>(list_.names.size())}; }
  NodeId node_of(Site::SwitchId id) const { return NodeId{list_.gpus() + index_of(id)}; }

  // A NIC for each GPU, on the server's leaves in turn. Where those are more, its ports share its rate.
  std::vector<Site::Nic> assumed_nics(const Site::Server& server) const {
    const std::vector<Site::Port>& leaves = server.nics.front().ports;
    std::vector<Site::Nic> nics(
        std::min(cluster_.nics_per_server.value_or(cluster_.gpus_per_server), cluster_.gpus_per_server));
    for (std::size_t index = 0; index < nics.size(); ++index) {
      const std::size_t first = index * leaves.size() / nics.size();
      const std::size_t end = std::max(first + 1, (index + 1) * leaves.size() / nics.size());
      nics[index].name = fmt::format("nic{}", index);
      for (std::size_t port = first; port < end; ++port)
        nics[index].ports.push_back(
            {leaves[port].leaf, cluster_.nic_rate / static_cast<std::int64_t>(end - first)});
    }
    return nics;
  }

  void add_server(const Site::Server& server) {
    std::vector<Site::Nic> nics = site_.has_cables ? server.nics : assumed_nics(server);
    keep_fastest(nics, cluster_.nics_per_server.value_or(nics.size()));
    const std::size_t gpus = cluster_.gpus_per_server;
    if (std::max(gpus, nics.size()) % std::min(gpus, nics.size()) != 0) {
      refuse(fmt::format(
          "its servers have {}, which cannot be shared out evenly among the {} of cluster.gpus_per_server: "
          "cluster.nics_per_server keeps only the fastest",
          counted(nics.size(), "NIC"), gpus));
    }
    facts_.servers.push_back(server.name);
    facts_.nics_per_server = static_cast<std::uint32_t>(nics.size());
    const std::uint32_t first = index_of(next_node());
    std::vector<bool> has_nic(gpus);
    for (std::size_t local = 0; local < gpus; ++local) {
      const auto own =
          std::span(nics).subspan(local * nics.size() / gpus, std::max<std::size_t>(nics.size() / gpus, 1));
      has_nic[local] = local * nics.size() % gpus == 0 && !std::ranges::all_of(own, &Site::Nic::is_missing);
      add_gpu(server, has_nic[local] ? own : std::span<const Site::Nic>(), own.front().ports.front(), local);
    }
    // NCCL gives a GPU without a NIC the nearest one, and numbers that differ in the fewest bits are nearest.
    for (std::uint32_t local = 0; local < gpus; ++local) {
      std::optional<std::uint32_t> nearest;
      for (std::uint32_t other = 0; other < gpus; ++other) {
        if (has_nic[other] && (!nearest || (other ^ local) < (*nearest ^ local))) nearest = other;
      }
      facts_.nic_owners.push_back(GpuId{first + nearest.value()});
    }
  }

  void add_gpu(const Site::Server& server, std::span<const Site::Nic> nics, const Site::Port& idle,
               std::size_t local) {
    const NodeId gpu = next_node();
    const auto add_link = [&](const Site::Port& port) {
      list_.links.push_back(
          {gpu, node_of(port.leaf), port.rate.value_or(cluster_.nic_rate), fabric_.link_delay.front()});
    };
    std::string name;
    for (const Site::Nic& nic : nics) {
      if (nic.is_missing) continue;
      for (const Site::Port& port : nic.ports) {
        add_link(port);
        below_[index_of(port.leaf)].gbps += list_.links.back().rate.in_gbps();
      }
      facts_.other_names.emplace_back(fmt::format("{}/{}", server.name, nic.name), gpu);
      if (name.empty()) name = facts_.other_names.back().first;
    }
    if (nics.empty()) add_link(idle);
    if (nics.empty()) name = fmt::format("{}/gpu{}", server.name, local);
    list_.names.push_back(cluster_.gpus_per_server == 1 ? server.name : name);
  }

  void add_cables() {
    for (const Site::Cable& cable : site_.cables) {
      list_.links.push_back({node_of(cable.lower), node_of(cable.upper),
                             cable.rate.value_or(cluster_.nic_rate), for_tier(fabric_.link_delay, 1)});
    }
  }

  // Such a file often draws a whole tier as one switch. Where that would have too many ports, a link stands
  // for several.
  void size_uplinks() {
    std::map<Site::SwitchId, double> parents;
    std::map<Site::SwitchId, double> children;
    for (const Site::Cable& cable : site_.cables) {
      ++parents[cable.lower];
      ++children[cable.upper];
    }
    for (const Site::Cable& cable : site_.cables) {
      const Below lower = below_[index_of(cable.lower)];
      const double gbps = lower.gbps / for_tier(fabric_.oversubscription, lower.tier) / parents[cable.lower];
      const double most = std::max(1.0, std::floor(topology::kMaxSwitchPorts / 4.0 /
                                                   std::max(children[cable.upper], parents[cable.lower])));
      const double count = std::clamp(std::round(gbps / cluster_.nic_rate.in_gbps()), 1.0, most);
      const Rate rate =
          Rate::gbps(1).scaled(std::clamp(gbps / count, kMinRate.in_gbps(), kMaxRate.in_gbps()));
      list_.links.insert(
          list_.links.end(), static_cast<std::size_t>(count),
          {node_of(cable.lower), node_of(cable.upper), rate, for_tier(fabric_.link_delay, lower.tier + 1)});
      Below& upper = below_[index_of(cable.upper)];
      upper = {upper.gbps + gbps, std::max(upper.tier, lower.tier + 1)};
    }
  }

  void check_ports() const {
    std::vector<std::uint32_t> ports(list_.names.size());
    for (const LinkList::Link& link : list_.links) {
      for (const NodeId end : {link.a, link.b}) {
        const std::uint32_t most = index_of(end) < list_.gpus() ? kMaxPlanes : topology::kMaxSwitchPorts;
        if (++ports[index_of(end)] > most)
          refuse(
              fmt::format("{} would have more than {} ports", in_quotes(list_.names[index_of(end)]), most));
      }
    }
  }

  const Site& site_;
  const topology::ClusterSettings& cluster_;
  const topology::FabricSettings& fabric_;
  std::vector<Below> below_;  // by switch
  LinkList list_;
  LinkList::Site facts_;
};

// Takes a run of digits, or one other character, off the front. Runs compare as their numbers do.
std::pair<std::size_t, std::string_view> take_sort_key(std::string_view& name) {
  const std::size_t digits = std::min(name.find_first_not_of(kDigits), name.size());
  std::string_view piece = name.substr(0, std::max<std::size_t>(digits, 1));
  name.remove_prefix(piece.size());
  if (digits == 0) return {std::string_view::npos, piece};
  piece.remove_prefix(std::min(piece.find_first_not_of('0'), piece.size()));
  return {piece.size(), piece};
}

}  // namespace

Rate rate_of(const Site::Nic& nic) {
  Rate sum;
  for (const Site::Port& port : nic.ports) sum += port.rate.value_or(Rate());
  return sum;
}

void keep_fastest(std::vector<Site::Nic>& nics, std::size_t count) {
  const auto rate_in_use = [](const Site::Nic& nic) { return nic.is_missing ? Rate() : rate_of(nic); };
  while (nics.size() > count)
    nics.erase(std::prev(std::ranges::min_element(nics.rbegin(), nics.rend(), {}, rate_in_use).base()));
}

bool in_natural_order(std::string_view one, std::string_view other) {
  std::string_view left = one;
  std::string_view right = other;
  while (!left.empty() && !right.empty()) {
    if (const auto order = take_sort_key(left) <=> take_sort_key(right); std::is_neq(order))
      return std::is_lt(order);
  }
  return left.empty() == right.empty() ? one < other : left.empty();
}

LinkList link_list_of(const Site& site, const topology::ClusterSettings& cluster,
                      const topology::FabricSettings& fabric) {
  return SiteCabling(site, cluster, fabric).list();
}

LinkList link_list_of(const Site& site) {
  return link_list_of(site, {.gpus_per_server = static_cast<std::uint32_t>(site.servers.front().nics.size())},
                      {});
}

}  // namespace weft::formats
