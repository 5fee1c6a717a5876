#include "workload/placement/servers.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>

namespace weft::workload {

using topology::Affinity;
using topology::Placement;

Servers::Servers(const topology::Topology& topology, const topology::ClusterSettings& cluster)
    : topology_(topology),
      cluster_(cluster),
      taken_(topology.compute_gpus()),
      free_in_(divide_up(topology.compute_gpus(), cluster.gpus_per_server)),
      free_gpus_(topology.compute_gpus()) {
  for (std::uint32_t gpu = 0; gpu < gpus(); ++gpu) ++free_in_[cluster.server_of(GpuId{gpu})];
}

void Servers::take(GpuId gpu) {
  taken_[index_of(gpu)] = true;
  --free_in_[cluster_.server_of(gpu)];
  --free_gpus_;
}

void Servers::take_from(Server server, std::uint32_t count, std::vector<GpuId>& into) {
  for (std::uint32_t gpu = server * cluster_.gpus_per_server; free_in_[server] > 0 && into.size() < count;
       ++gpu) {
    if (taken_[gpu]) continue;
    take(GpuId{gpu});
    into.push_back(GpuId{gpu});
  }
}

bool Servers::is_untouched(Server server) const {
  return free_in_[server] == std::min(cluster_.gpus_per_server, gpus() - server * cluster_.gpus_per_server);
}

void Servers::occupy(Random random) {
  auto left = std::lround(cluster_.occupied * static_cast<double>(free_in_.size()));
  if (left == 0) return;
  std::vector<Server> order(free_in_.size());
  std::iota(order.begin(), order.end(), 0U);
  random.shuffle(order);
  std::vector<GpuId> lost;
  for (const Server server : order) {
    if (!is_untouched(server)) continue;
    take_from(server, gpus(), lost);
    if (--left == 0) return;
  }
}

// With rails a server has several ToRs, and servers that share the first share them all.
NodeId Servers::tor_of(Server server) const {
  const NodeId nic{server * cluster_.gpus_per_server};
  return topology_.cable(nic, 0).peer;
}

std::vector<std::vector<Servers::Server>> Servers::by_tor(const std::vector<Server>& from) const {
  std::vector<std::vector<Server>> groups;
  std::map<NodeId, std::size_t> group_of;
  for (const Server server : from) {
    const auto [entry, is_new] = group_of.try_emplace(tor_of(server), groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(server);
  }
  return groups;
}

// The ToRs with the most free servers, until one can hold the rest. That one is the tightest fit, which keeps
// the roomy ones for later jobs.
std::vector<Servers::Server> Servers::under_fewest_tors(const std::vector<Server>& from,
                                                        std::size_t count) const {
  std::vector<std::vector<Server>> groups = by_tor(from);
  const auto size = [](const std::vector<Server>& group) { return group.size(); };
  std::ranges::stable_sort(groups, std::greater(), size);
  std::vector<Server> chosen;
  for (auto group = groups.begin(); chosen.size() < count; ++group) {
    const std::size_t rest = count - chosen.size();
    auto best = group;
    for (auto other = group; other != groups.end() && other->size() >= rest; ++other) {
      if (other->size() < best->size()) best = other;
    }
    std::copy_n(best->begin(), std::min(rest, best->size()), std::back_inserter(chosen));
  }
  return chosen;
}

std::vector<Servers::Server> Servers::choose(std::vector<Server> from, std::size_t count,
                                             Random& random) const {
  const bool affinity = cluster_.placement == Placement::kAffinity;
  const bool picks_servers = affinity && cluster_.affinity != Affinity::kRanks;
  const bool orders_ranks = affinity && cluster_.affinity != Affinity::kServers;
  // In an empty cluster the first servers are as close together as any, and ranks are then GPU numbers.
  const bool empty = free_gpus_ == gpus();
  if (cluster_.placement == Placement::kPacked || (empty && picks_servers && orders_ranks)) {
    from.resize(count);
    return from;
  }
  if (!picks_servers) random.shuffle(from);
  if (picks_servers && !empty) from = under_fewest_tors(from, count);
  from.resize(count);
  if (!orders_ranks) {
    if (picks_servers) random.shuffle(from);
    return from;
  }
  std::ranges::sort(from);
  std::vector<Server> ordered;
  for (const std::vector<Server>& group : by_tor(from)) std::ranges::copy(group, std::back_inserter(ordered));
  return ordered;
}

std::vector<GpuId> Servers::allot_by_server(std::uint32_t count, Random random) {
  std::vector<GpuId> ranks;
  if (count == 0) return ranks;
  // Whole servers, or for a small job one server that has room for it.
  const std::uint32_t piece = std::min(count, cluster_.gpus_per_server);
  std::vector<Server> roomy;
  std::vector<Server> fragments;
  for (Server server = 0; server < free_in_.size(); ++server) {
    if (free_in_[server] > 0) (free_in_[server] >= piece ? roomy : fragments).push_back(server);
  }
  const std::size_t wanted = std::min<std::size_t>(divide_up(count, piece), roomy.size());
  for (const Server server : choose(std::move(roomy), wanted, random)) take_from(server, count, ranks);
  if (cluster_.placement == Placement::kRandom) random.shuffle(fragments);
  for (const Server server : fragments) take_from(server, count, ranks);
  return ranks;
}

bool Servers::stays_in_domains(std::span<const GpuId> ranks, std::uint32_t span) const {
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    if (cluster_.domain_of(ranks[rank]) != cluster_.domain_of(ranks[rank - rank % span])) return false;
  }
  return true;
}

// The domains with room for the most groups, so that the job spans few of them.
std::vector<GpuId> Servers::choose_by_domain(std::uint32_t count, std::uint32_t span) const {
  std::vector<std::vector<GpuId>> domains(divide_up(gpus(), cluster_.domain_size()));
  for (const bool whole_servers : {true, false}) {
    for (std::uint32_t number = 0; number < gpus(); ++number) {
      const GpuId gpu{number};
      if (!is_taken(gpu) && is_untouched(cluster_.server_of(gpu)) == whole_servers)
        domains[cluster_.domain_of(gpu)].push_back(gpu);
    }
  }
  for (std::vector<GpuId>& domain : domains) domain.resize(domain.size() / span * span);
  std::ranges::stable_sort(domains, std::greater(),
                           [](const std::vector<GpuId>& each) { return each.size(); });
  std::vector<GpuId> ranks;
  for (const std::vector<GpuId>& domain : domains) std::ranges::copy(domain, std::back_inserter(ranks));
  if (ranks.size() < count) return {};
  ranks.resize(count);
  std::ranges::sort(ranks);
  return ranks;
}

// A step waits for its slowest group. So it does not help to keep only some groups whole, and to scatter the
// others over the GPUs that are left.
std::vector<GpuId> Servers::allot(std::uint32_t count, std::span<const std::uint32_t> group_spans,
                                  Random random) {
  if (group_spans.empty() || cluster_.placement != Placement::kAffinity ||
      cluster_.affinity != Affinity::kBoth)
    return allot_by_server(count, random);
  const std::vector<GpuId> by_server = Servers(*this).allot_by_server(count, random);
  for (const std::uint32_t span : group_spans) {
    if (span > cluster_.domain_size()) continue;
    if (stays_in_domains(by_server, span)) break;
    std::vector<GpuId> ranks = choose_by_domain(count, span);
    for (const GpuId gpu : ranks) take(gpu);
    if (!ranks.empty()) return ranks;
  }
  return allot_by_server(count, random);
}

}  // namespace weft::workload
