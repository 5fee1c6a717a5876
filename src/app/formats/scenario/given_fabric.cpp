#include "app/formats/scenario/given_fabric.h"

#include "core/text/text.h"

namespace weft::formats {
namespace {

// Whether `delays`, one for all tiers or one for each, are those of the file.
bool same_delays(const std::vector<Time>& delays, const topology::ClosShape& shape,
                 Time topology::ClosTier::* delay) {
  for (std::size_t i = 0; i < shape.tiers.size(); ++i) {
    if (delays[std::min(i, delays.size() - 1)] != shape.tiers[i].*delay) return false;
  }
  return true;
}

// The keys whose values differ from the topology file's, or of which the file says nothing.
Names overridden_keys(const sim::Scenario& scenario, const topology::ClosShape& shape) {
  const topology::FabricSettings& fabric = scenario.fabric;
  Names keys;
  const auto unless = [&](bool agrees, const char* key) {
    if (!agrees) keys.emplace_back(key);
  };
  unless(scenario.cluster.nic_rate == shape.tiers.front().link_rate * shape.planes, "cluster.nic_rate");
  if (fabric.rebuild) return keys;
  const bool has_spines = shape.tiers.size() > 1;
  unless(fabric.planes == shape.planes, "fabric.planes");
  unless(fabric.tiers == shape.tiers.size(), "fabric.tiers");
  unless(fabric.leaf_down == shape.tiers.front().children, "fabric.leaf_down");
  unless(has_spines && fabric.leaf_up == shape.tiers[1].width * shape.tiers[1].bundle, "fabric.leaf_up");
  unless(has_spines && fabric.spines == shape.tiers[1].width, "fabric.spines");
  unless(same_delays(fabric.link_delay, shape, &topology::ClosTier::link_delay), "fabric.link_delay");
  unless(same_delays(fabric.switch_delay, shape, &topology::ClosTier::switch_delay), "fabric.switch_delay");
  keys.insert(keys.end(), {"fabric.plane_rate", "fabric.switch_capacity", "fabric.oversubscription"});
  return keys;
}

Names overridden_keys(const sim::Scenario& scenario, const topology::LinkList& list) {
  const topology::ClusterSettings& cluster = scenario.cluster;
  Names keys;
  const auto unless = [&](bool agrees, const char* key) {
    if (!agrees) keys.emplace_back(key);
  };
  const bool has_rates = !list.site || list.site->has_rates;
  unless(!has_rates || cluster.nic_rate == list.nics().fastest, "cluster.nic_rate");
  if (list.gpus_per_server) {
    unless(cluster.gpus_per_server == *list.gpus_per_server, "cluster.gpus_per_server");
    unless(cluster.scale_up_gpus == (list.scale_up ? list.scale_up->gpus : 1), "cluster.scale_up_gpus");
    unless(list.scale_up && cluster.scale_up_rate == list.scale_up->rate, "cluster.scale_up_rate");
    unless(list.scale_up && cluster.scale_up_latency == list.scale_up->latency, "cluster.scale_up_latency");
  }
  if (scenario.fabric.rebuild) return keys;
  unless(scenario.fabric.planes == list.nics().most_ports, "fabric.planes");
  keys.insert(keys.end(), {"fabric.plane_rate", "fabric.switch_capacity", "fabric.tiers", "fabric.leaf_down",
                           "fabric.leaf_up", "fabric.spines"});
  unless(!has_rates, "fabric.oversubscription");
  unless(list.site.has_value(), "fabric.link_delay");
  return keys;
}

struct Extent {
  std::uint32_t gpus = 0;
  std::uint32_t planes = 0;
};

Extent extent_of(const topology::ClosShape& shape) { return {shape.gpus, shape.planes}; }
Extent extent_of(const topology::LinkList& list) { return {list.gpus(), list.nics().most_ports}; }

bool set_by_design(const std::string& key, const Location& where, const Origins& from_designs) {
  const auto found = from_designs.find(key);
  return found != from_designs.end() && found->second.where.file == where.file &&
         found->second.where.line == where.line;
}

}  // namespace

topology::GivenFabric fabric_of(TopologyFile file, bool server_size_is_given, sim::Scenario& scenario) {
  if (auto* shape = std::get_if<topology::ClosShape>(&file)) return std::move(*shape);
  if (auto* list = std::get_if<topology::LinkList>(&file)) return std::move(*list);
  const Site& site = std::get<Site>(file);
  if (!scenario.gpu && !server_size_is_given)
    scenario.cluster.gpus_per_server = scenario.cluster.nics_per_server.value_or(
        static_cast<std::uint32_t>(site.servers.front().nics.size()));
  return link_list_of(site, scenario.cluster, scenario.fabric);
}

void check_against_given_fabric(const sim::Scenario& scenario, const Origins& origins,
                                const Origins& from_designs, Warnings& warnings) {
  const auto [shape, overridden] = std::visit(
      [&](const auto& given) { return std::pair(extent_of(given), overridden_keys(scenario, given)); },
      *scenario.given_fabric);
  const std::string& file = scenario.fabric.file;
  if (const auto gpus = origins.find("cluster.gpus");
      gpus != origins.end() && scenario.cluster.gpus != shape.gpus) {
    throw InputError(gpus->second.where,
                     fmt::format("cluster.gpus is {}, but {} has {}", *scenario.cluster.gpus, file,
                                 counted(shape.gpus, "GPU")));
  }
  for (const std::string& key : overridden) {
    const auto given = origins.find(key);
    if (given == origins.end()) continue;
    const Location& where = given->second.where;
    const char* advice =
        key.starts_with("fabric.") ? "; fabric.rebuild = true keeps only its GPUs and rates" : "";
    if (key == "fabric.planes" && !set_by_design(key, where, from_designs)) {
      throw InputError(where, fmt::format("fabric.planes is {}, but {} has {}{}", *scenario.fabric.planes,
                                          file, counted(shape.planes, "plane"), advice));
    }
    warn(warnings, where, fmt::format("{} is ignored, because {} fixes it{}", key, file, advice));
  }
}

}  // namespace weft::formats
