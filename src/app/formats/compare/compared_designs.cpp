#include "app/formats/compare/compared_designs.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "app/formats/scenario/assignment.h"
#include "app/formats/scenario/designs.h"
#include "app/formats/settings/sections.h"
#include "core/text/text.h"

namespace weft::formats {
namespace {

Value own_designs_of(const ScenarioTree& tree) {
  const Value* designs = tree.root.find("designs");
  return designs != nullptr ? *designs : Value();
}

// The keys that define a design: those that tell any two designs apart, and any others with which this one
// sets its transport and switching.
std::set<std::string> defining_keys(const DesignLayers& layers) {
  std::set<std::string> keys{"fabric.planes",
                             "fabric.plane_rate",
                             "transport.kind",
                             "transport.congestion_control",
                             "transport.qps",
                             "transport.out_of_order",
                             "transport.infiniband",
                             "switching.kind",
                             "switching.flow_control",
                             "switching.trimming",
                             "transport.ultra_ethernet",
                             "transport.path_selection"};
  sim::Scenario scratch;
  for (const Value& layer : layers.own) add_classes_named_in(layer, scratch);
  const Settings settings = bind_scenario(scratch);
  Origins named;
  for (const Value& layer : layers.built_in) settings.read(layer, &named);
  for (const Value& layer : layers.own) settings.read(layer, &named);
  for (const auto& [key, value] : named) {
    if (key.starts_with("transport.") || key.starts_with("switching.")) keys.insert(key);
  }
  return keys;
}

// Removes the setting and returns where it was, whether its key is written as nested tables or as a quoted
// name with dots.
std::optional<Location> take_setting(Value& table, std::string_view key) {
  std::optional<Location> where;
  if (const Value value = table.take(key); value.kind != Value::Kind::kNull) where = value.where;
  for (Entry& entry : table.entries) {
    if (!key.starts_with(entry.key + '.')) continue;
    if (auto inner = take_setting(entry.value, key.substr(entry.key.size() + 1))) where = std::move(inner);
  }
  return where;
}

std::optional<Location> place_in_option(const std::string& typed, const std::string& key) {
  const Assignment assignment = read_assignment(typed);
  if (assignment.path.front() != key.substr(0, key.find('.'))) return std::nullopt;
  Value layer = Value::table();
  add_to_layer(layer, assignment);
  return take_setting(layer, key);
}

Value value_in(sim::Scenario scenario, const std::string& key) {
  return bind_scenario(scenario).find(key)->write();
}

// The scenario with its derived settings, or without them if the design cannot be built. That error is
// reported elsewhere.
sim::Scenario derived(const LoadedScenario& loaded) {
  try {
    return loaded.prepare_fabric().scenario;
  } catch (const InputError&) {
    return loaded.scenario();
  }
}

}  // namespace

Names designs_to_compare(const ScenarioTree& tree, const std::optional<std::string>& listed) {
  const Value own = own_designs_of(tree);
  Names names;
  const auto add = [&](std::string_view name) {
    const std::string wanted = lower_case(trim(name));
    if (std::ranges::find(names, wanted) == names.end()) names.push_back(wanted);
  };
  if (listed) {
    for (const std::string_view name : split(*listed, ',')) add(name);
    return names;
  }
  for (const BuiltInDesign& design : built_in_designs()) add(design.name);
  for (const Entry& entry : own.entries) add(entry.key);
  return names;
}

void refuse_contradictions(const ScenarioTree& tree, const Overrides& overrides) {
  Warnings told_elsewhere;
  const LoadedScenario given(tree, overrides, told_elsewhere);
  ScenarioTree plain_tree = tree;
  Overrides plain_overrides = overrides;
  std::vector<std::pair<std::string, Location>> suspects;
  for (const std::string& key : defining_keys(given.design_layers())) {
    std::optional<Location> where = take_setting(plain_tree.root, key);
    for (const std::string& typed : overrides.assignments) {
      auto in_option = place_in_option(typed, key);
      if (!in_option) continue;
      where = std::move(in_option);
      std::erase(plain_overrides.assignments, typed);
    }
    if (where) suspects.emplace_back(key, *where);
  }
  if (suspects.empty()) return;
  const sim::Scenario plain = derived(LoadedScenario(plain_tree, plain_overrides, told_elsewhere));
  const sim::Scenario changed = derived(given);
  for (const auto& [key, where] : suspects) {
    const std::string own = to_text(value_in(plain, key));
    const std::string forced = to_text(value_in(changed, key));
    if (own == forced) continue;
    throw InputError(where, fmt::format("{0} = {1} contradicts the design {2}, which has {3}. To change one "
                                        "design, put the key under [designs.NAME], or use --set "
                                        "designs.NAME.{0}=VALUE; to sweep it, use --vary",
                                        key, forced, printable(plain.design), own));
  }
}

}  // namespace weft::formats
