#include "sim/assembly/given_graph.h"

#include <fmt/core.h>

#include <map>

#include "core/text/quantity_text.h"
#include "core/text/text.h"
#include "network/topology/sizing.h"

namespace weft::sim {
namespace {

void note_planes(Setup& setup, const topology::Graph& graph) {
  const Scenario& scenario = setup.scenario;
  const std::uint32_t wanted = topology::count_planes(scenario.cluster.nic_rate, scenario.fabric);
  if (wanted == graph.planes()) return;
  setup.notes.push_back(fmt::format(
      "The topology file gives a NIC {}, where the design would have {}. Set fabric.rebuild = true "
      "to keep only the file's servers and rates.",
      counted(graph.planes(), "port"), counted(wanted, "plane")));
}

void hash_in_place_of_source_routes(Setup& setup) {
  fabric::SwitchingKind& kind = setup.scenario.switching.kind;
  if (kind != fabric::SwitchingKind::kSrv6 && kind != fabric::SwitchingKind::kStructured) return;
  setup.notes.push_back(fmt::format(
      "The topology file is a link list, which has no plan of {}: switching.kind is \"ecmp\", and "
      "EVs steer the switches' hashes.",
      kind == fabric::SwitchingKind::kSrv6 ? "SRv6 addresses" : "structured EVs"));
  kind = fabric::SwitchingKind::kEcmp;
}

void add_error_rates(Setup& setup, const topology::LinkList& list, const topology::Graph& graph,
                     std::vector<fabric::FaultSpec>& faults) {
  std::map<double, fabric::ListedLinks> by_rate;
  std::size_t links = 0;
  for (std::size_t index = 0; index < list.links.size(); ++index) {
    if (list.links[index].loss == 0) continue;
    by_rate[list.links[index].loss].ends.push_back(graph.end_of_link(index));
    ++links;
  }
  if (links == 0) return;
  setup.notes.push_back(
      fmt::format("The topology file gives {} an error rate, which acts as loss: {}.", counted(links, "link"),
                  by_rate.size() == 1
                      ? fmt::format("fault {}", faults.size())
                      : fmt::format("faults {} to {}", faults.size(), faults.size() + by_rate.size() - 1)));
  for (auto& [rate, target] : by_rate) {
    faults.push_back({.kind = fabric::FaultKind::kLoss, .target = std::move(target), .probability = rate});
  }
}

}  // namespace

void adopt_cluster(Setup& setup, const topology::LinkList& list) {
  topology::ClusterSettings& cluster = setup.scenario.cluster;
  const topology::LinkList::Nics nics = list.nics();
  cluster.gpus = list.gpus();
  cluster.nic_rate = nics.fastest;
  if (setup.scenario.fabric.rebuild && nics.slowest != nics.fastest) {
    setup.notes.push_back(fmt::format("The topology file has NICs of {0} to {1}. Rebuilt, all have {1}.",
                                      to_text(nics.slowest), to_text(nics.fastest)));
  }
  if (list.site && list.site->nics_per_server < cluster.gpus_per_server)
    cluster.nics_per_server = list.site->nics_per_server;
  if (list.site && !setup.scenario.fabric.rebuild) cluster.nic_owners = list.site->nic_owners;
  if (!list.gpus_per_server) return;
  cluster.gpus_per_server = *list.gpus_per_server;
  cluster.scale_up_gpus = list.scale_up ? list.scale_up->gpus : 1;
  if (!list.scale_up) return;
  cluster.scale_up_rate = list.scale_up->rate;
  cluster.scale_up_latency = list.scale_up->latency;
}

std::shared_ptr<const topology::Graph> build_graph(Setup& setup, const topology::LinkList& list,
                                                   std::vector<fabric::FaultSpec>& faults) {
  topology::FabricSettings& fabric = setup.scenario.fabric;
  auto graph = std::make_shared<const topology::Graph>(list, fabric.switch_delay);
  note_planes(setup, *graph);
  hash_in_place_of_source_routes(setup);
  add_error_rates(setup, list, *graph, faults);
  if (topology::promises_rails(fabric)) setup.notes.emplace_back(kRailsHaveNoEffect);
  fabric.rails = 1;
  fabric.planes = graph->planes();
  fabric.tiers = graph->tiers();
  // These describe a Clos, and have no value here.
  fabric.leaf_down = fabric.leaf_up = fabric.spines = std::nullopt;
  if (!list.site || list.site->has_rates) fabric.oversubscription.clear();
  if (!list.site) fabric.link_delay.clear();
  return graph;
}

}  // namespace weft::sim
