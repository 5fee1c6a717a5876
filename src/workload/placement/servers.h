// The servers of a cluster: which of their GPUs are free, and which of them a job gets.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/random.h"
#include "network/topology/settings.h"
#include "network/topology/topology.h"
#include "workload/placement/neighbourhoods.h"

namespace weft::workload {

class Servers {
 public:
  Servers(const topology::Topology& topology, const topology::ClusterSettings& cluster);

  std::uint32_t gpus() const { return static_cast<std::uint32_t>(taken_.size()); }
  std::uint32_t free_gpus() const { return free_gpus_; }
  bool is_taken(GpuId gpu) const { return taken_[index_of(gpu)]; }
  void take(GpuId gpu);

  // Takes the cluster's `occupied` share of the servers, from those that are wholly free. The draw does not
  // depend on the fabric, and a larger share takes the same servers and more.
  void occupy(Random random);

  // `count` of the free GPUs, by rank, as the cluster's `placement` says. Affinity keeps the longest of
  // `group_spans` inside scale-up domains for which all of the job's groups have room.
  std::vector<GpuId> allot(std::uint32_t count, std::span<const std::uint32_t> group_spans, Random random);

 private:
  using Server = std::uint32_t;

  bool is_untouched(Server server) const;
  // The servers in `from` by their neighbourhoods at a depth. The groups are in the order of their first
  // servers.
  std::vector<std::vector<Server>> grouped_at(std::size_t depth, const std::vector<Server>& from) const;
  void add_closest(std::size_t depth, const std::vector<Server>& from, std::size_t count,
                   std::vector<Server>& chosen) const;
  void add_in_order(std::size_t depth, const std::vector<Server>& from, std::vector<Server>& ordered) const;
  std::vector<Server> closest_of_best_cabled(std::vector<Server> from, std::size_t count) const;
  std::vector<Server> choose(std::vector<Server> from, std::size_t count, Random& random) const;
  std::vector<GpuId> allot_by_server(std::uint32_t count, Random random);
  bool stays_in_domains(std::span<const GpuId> ranks, std::uint32_t span) const;
  // Free GPUs of which each run of `span` shares a scale-up domain. Empty if there are too few.
  std::vector<GpuId> choose_by_domain(std::uint32_t count, std::uint32_t span) const;
  // Takes free GPUs of `server` until there are `count` in `into`.
  void take_from(Server server, std::uint32_t count, std::vector<GpuId>& into);

  const topology::Topology& topology_;
  const topology::ClusterSettings& cluster_;
  Neighbourhoods neighbourhoods_;
  std::vector<bool> taken_;
  std::vector<std::uint32_t> free_in_;  // by server; the last may have fewer GPUs than the others
  std::uint32_t free_gpus_;
};

}  // namespace weft::workload
