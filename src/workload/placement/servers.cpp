#include "workload/placement/servers.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>
#include <utility>

namespace weft::workload {

using topology::Affinity;
using topology::Placement;

Servers::Servers(const topology::Topology& topology, const topology::ClusterSettings& cluster)
    : topology_(topology),
      cluster_(cluster),
      neighbourhoods_(neighbourhoods_of(topology, cluster)),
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

std::vector<std::vector<Servers::Server>> Servers::grouped_at(std::size_t depth,
                                                              const std::vector<Server>& from) const {
  std::vector<std::vector<Server>> groups;
  std::map<std::uint32_t, std::size_t> group_of;
  for (const Server server : from) {
    const auto [entry, is_new] = group_of.try_emplace(neighbourhoods_[depth][server], groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(server);
  }
  return groups;
}

// The neighbourhoods with the most free servers, until one can hold the rest. That one is the tightest fit,
// which keeps the roomy ones for later jobs.
void Servers::add_closest(std::size_t depth, const std::vector<Server>& from, std::size_t count,
                          std::vector<Server>& chosen) const {
  if (depth == neighbourhoods_.size()) {
    std::copy_n(from.begin(), count, std::back_inserter(chosen));
    return;
  }
  std::vector<std::vector<Server>> groups = grouped_at(depth, from);
  const auto size = [](const std::vector<Server>& group) { return group.size(); };
  std::ranges::stable_sort(groups, std::greater(), size);
  for (auto group = groups.begin(); count > 0; ++group) {
    auto best = group;
    for (auto other = group; other != groups.end() && other->size() >= count; ++other) {
      if (other->size() < best->size()) best = other;
    }
    const std::size_t taken = std::min(count, best->size());
    add_closest(depth + 1, *best, taken, chosen);
    count -= taken;
  }
}

void Servers::add_in_order(std::size_t depth, const std::vector<Server>& from,
                           std::vector<Server>& ordered) const {
  if (depth == neighbourhoods_.size())
    return static_cast<void>(ordered.insert(ordered.end(), from.begin(), from.end()));
  for (const std::vector<Server>& group : grouped_at(depth, from)) add_in_order(depth + 1, group, ordered);
}

// A job goes at the pace of its slowest server, so those with a slow or a missing cable are taken last.
std::vector<Servers::Server> Servers::closest_of_best_cabled(std::vector<Server> from,
                                                             std::size_t count) const {
  std::vector<Server> chosen;
  if (!topology_.server_names().empty() && count != 0) {
    const auto pace = [&](Server server) { return pace_of_server(topology_, cluster_, server); };
    std::vector<Rate> paces(from.size());
    std::ranges::transform(from, paces.begin(), pace);
    std::ranges::sort(paces, std::greater());
    const Rate slowest = paces[count - 1];
    std::ranges::copy_if(from, std::back_inserter(chosen), [&](Server each) { return pace(each) > slowest; });
    std::erase_if(from, [&](Server server) { return pace(server) != slowest; });
  }
  add_closest(0, from, count - chosen.size(), chosen);
  return chosen;
}

std::vector<Servers::Server> Servers::choose(std::vector<Server> from, std::size_t count,
                                             Random& random) const {
  const bool affinity = cluster_.placement == Placement::kAffinity;
  const bool picks_servers = affinity && cluster_.affinity != Affinity::kRanks;
  const bool orders_ranks = affinity && cluster_.affinity != Affinity::kServers;
  // In an empty cluster the first servers are as close together as any, and ranks are then GPU numbers. A
  // site's servers are in the order of their names, which need not be that of its cables.
  const bool empty = free_gpus_ == gpus() && topology_.server_names().empty();
  if (cluster_.placement == Placement::kPacked || (empty && picks_servers && orders_ranks)) {
    from.resize(count);
    return from;
  }
  if (!picks_servers) random.shuffle(from);
  if (picks_servers && !empty) from = closest_of_best_cabled(std::move(from), count);
  from.resize(count);
  if (!orders_ranks) {
    if (picks_servers) random.shuffle(from);
    return from;
  }
  std::ranges::sort(from);
  std::vector<Server> ordered;
  add_in_order(0, from, ordered);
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
