// facade::place
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "app/facade/facade.h"
#include "app/facade/input.h"
#include "app/formats/sites/host_list.h"
#include "app/report/output/text_table.h"
#include "core/text/text.h"
#include "network/topology/graph.h"
#include "workload/placement/neighbourhoods.h"
#include "workload/placement/placement.h"

namespace weft::facade {
namespace {

using Order = std::vector<std::uint32_t>;  // of servers

class SitePlacer {
 public:
  explicit SitePlacer(const topology::LinkList& list) : graph_(list) {
    cluster_.gpus_per_server = list.site.value().nics_per_server;
    cluster_.nic_owners = list.site.value().nic_owners;
  }

  std::span<const std::string> names() const { return graph_.server_names(); }

  // The servers that are not free are another job's.
  Order choose(const Order& free, std::uint32_t count, topology::Placement placement) const {
    const std::set<std::uint32_t> is_free(free.begin(), free.end());
    std::vector<workload::GpuRequest> jobs{{.gpus = count * cluster_.gpus_per_server}, {.gpus = 0}};
    for (std::uint32_t gpu = 0; gpu < graph_.gpus(); ++gpu) {
      if (!is_free.contains(cluster_.server_of(GpuId{gpu}))) jobs.back().on.push_back(GpuId{gpu});
    }
    topology::ClusterSettings cluster = cluster_;
    cluster.placement = placement;
    const std::vector<GpuId> gpus = workload::place_jobs(jobs, graph_, cluster, sim::Scenario().seed).front();
    Order order;
    for (std::size_t rank = 0; rank < gpus.size(); rank += cluster.gpus_per_server)
      order.push_back(cluster.server_of(gpus[rank]));
    return order;
  }

  void check_routes(const Order& order, const std::string& file) const {
    const auto nic_of = [&](std::uint32_t server) {
      return cluster_.nic_of(GpuId{server * cluster_.gpus_per_server});
    };
    for (const std::uint32_t server : order) {
      if (graph_.ports_towards(nic_of(order.front()), nic_of(server)) != 0) continue;
      throw InputError({file},
                       fmt::format("no {} of the free servers are on one network: {} has no route to {}",
                                   order.size(), names()[order.front()], names()[server]));
    }
  }

  report::Row score(std::string name, const Order& order) const {
    const workload::Neighbourhoods neighbourhoods = workload::neighbourhoods_of(graph_, cluster_);
    std::set<std::uint32_t> leaf_groups;
    Rate slowest = workload::pace_of_server(graph_, cluster_, order.front());
    for (const std::uint32_t server : order) {
      leaf_groups.insert(neighbourhoods.back()[server]);
      slowest = std::min(slowest, workload::pace_of_server(graph_, cluster_, server));
    }
    return {std::move(name), grouped(order.size()),
            fmt::format("{:.1f}%", 100 * workload::share_under_leaves(order, graph_, cluster_)),
            grouped(leaf_groups.size()), fmt::format("{:.4g} Gb/s", slowest.in_gbps())};
  }

 private:
  topology::Graph graph_;
  topology::ClusterSettings cluster_;
};

// A scheduler cannot be asked for a server that is known only by a GUID.
Order named_servers(const formats::Site& site) {
  const bool has_names = std::ranges::any_of(site.servers, &formats::Site::Server::has_host_name);
  Order servers;
  for (std::uint32_t server = 0; server < site.servers.size(); ++server) {
    if (site.servers[server].has_host_name || !has_names) servers.push_back(server);
  }
  return servers;
}

}  // namespace

PlaceReport place(const PlaceOptions& options, const Caller& caller) {
  if (!options.nodes && !options.like)
    throw InputError("give --nodes N, or --like FILE to score and reorder its servers");
  if (options.free && !options.nodes) throw InputError({"--free"}, "give --nodes N too");
  formats::Site site;
  with_warnings(caller, [&](formats::Warnings& warnings) {
    site = formats::read_site(options.file.value(), warnings);
  });
  const SitePlacer placer(formats::link_list_of(site));
  const Order given =
      options.like ? formats::find_servers(formats::read_host_file(*options.like, {"--like"}), placer.names())
                   : Order();
  Order free = options.nodes ? named_servers(site) : given;
  if (options.free) {
    std::vector<formats::ListedHost> hosts = formats::expand_host_list(*options.free, {"--free"});
    with_warnings(caller,
                  [&](formats::Warnings& warnings) { formats::keep_known(hosts, placer.names(), warnings); });
    free = formats::find_servers(hosts, placer.names());
  }
  const std::uint32_t count = options.nodes.value_or(static_cast<std::uint32_t>(given.size()));
  if (count > free.size()) {
    throw InputError({options.free ? "--free" : site.path},
                     fmt::format("the job needs {}, but only {} are free", counted(count, "server"),
                                 grouped(free.size())));
  }
  const Order chosen = placer.choose(free, count, topology::Placement::kAffinity);
  placer.check_routes(chosen, site.path);

  std::vector<report::Row> rows{
      {"Order", "Servers", "Ring traffic under a leaf", "Leaf groups", "Slowest NIC"},
      placer.score("This one", chosen)};
  if (options.like) rows.push_back(placer.score(printable(*options.like), given));
  rows.push_back(placer.score("Plain, by name", placer.choose(free, count, topology::Placement::kPacked)));
  PlaceReport placed{.comparison = report::text_table(rows, "lrrrr")};
  for (const std::uint32_t server : chosen) placed.servers.push_back(placer.names()[server]);
  return placed;
}

}  // namespace weft::facade
