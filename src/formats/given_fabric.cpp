#include "formats/given_fabric.h"

#include "core/text.h"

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

// Those that differ from the file's, or of which it says nothing.
Names overridden_keys(const sim::Scenario& scenario) {
  const topology::ClosShape& shape = *scenario.given_fabric;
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

bool set_by_design(const std::string& key, const Location& where, const Origins& from_designs) {
  const auto found = from_designs.find(key);
  return found != from_designs.end() && found->second.where.file == where.file &&
         found->second.where.line == where.line;
}

}  // namespace

void check_against_given_fabric(const sim::Scenario& scenario, const Origins& origins,
                                const Origins& from_designs, Warnings& warnings) {
  const topology::ClosShape& shape = *scenario.given_fabric;
  const std::string& file = scenario.fabric.file;
  if (const auto gpus = origins.find("cluster.gpus");
      gpus != origins.end() && scenario.cluster.gpus != shape.gpus) {
    throw InputError(gpus->second.where,
                     fmt::format("cluster.gpus is {}, but {} has {}", *scenario.cluster.gpus, file,
                                 counted(shape.gpus, "GPU")));
  }
  for (const std::string& key : overridden_keys(scenario)) {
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
