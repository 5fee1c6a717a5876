// [classes.NAME].
#include <algorithm>

#include "app/formats/settings/conditions.h"
#include "app/formats/settings/sections.h"
#include "sim/scenario/transport_traits.h"

namespace weft::formats {
namespace {

constexpr Condition kWithSeveralClasses{
    "with more than one class", [](const sim::Scenario& scenario) { return scenario.classes.size() > 1; }};

void declare_class(Settings& settings, fabric::TrafficClass& own) {
  const auto add = [&](std::string_view key, auto& field, const auto& type,
                       std::string_view help) -> Setting& {
    return settings.add(fmt::format("classes.{}.{}", own.name, key), field, type, help);
  };
  const auto threshold = size(Bytes(), kMaxQueue);
  add("priority", own.priority, whole(0, 255), "Strict priority: a higher one goes first")
      .only(kWithSeveralClasses);
  add("weight", own.weight, whole(1, 100), "Classes of equal priority share a link in this proportion")
      .only(kWithSeveralClasses);
  add("lossless", own.lossless, boolean(),
      "The class has PFC, or credits where the switches use those. A lossy class drops or trims")
      .otherwise("where `switching.flow_control` is not none");
  add("headroom", own.headroom, threshold, "What a port reserves for this class after it pauses it")
      .otherwise("`switching.pfc.headroom`")
      .only(kWithPfc);
  add("ecn.enabled", own.ecn.enabled, boolean(), "Mark packets in a long queue of this class").only(kWithEcn);
  const auto add_marking = [&](std::string_view key, auto& field, const auto& type) {
    add(fmt::format("ecn.{}", key), field, type,
        fmt::format("`switching.ecn.{}`, for this class's queues", key))
        .otherwise("that setting, or its default for such a queue")
        .only(kWithEcn);
  };
  add_marking("last_hop", own.ecn.last_hop, boolean());
  add_marking("kmin", own.ecn.kmin, threshold);
  add_marking("kmax", own.ecn.kmax, threshold);
  add_marking("pmax", own.ecn.pmax, fraction());
  if (own.name == fabric::TrafficClass().name) return;
  add("dscp", own.dscp, whole(0, 63),
      "In [the lab](lab.md), frames with this DSCP are in the class. `default` has all the others")
      .otherwise("1 for the first class that is added, 2 for the next, and so on");
}

bool is_name_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-' || c == '_';
}

}  // namespace

void declare_classes(Settings& settings, std::vector<fabric::TrafficClass>& classes) {
  for (fabric::TrafficClass& each : classes) declare_class(settings, each);
}

void add_classes_named_in(const Value& layer, sim::Scenario& scenario) {
  const Value* named = layer.find("classes");
  if (named == nullptr) return;
  for (const auto& [name, table] : named->entries) {
    if (std::ranges::count(scenario.classes, name, &fabric::TrafficClass::name) > 0) continue;
    if (table.kind != Value::Kind::kTable)
      throw InputError(
          table.where,
          fmt::format("a class is a table with a name, such as [classes.storage], and {} is none",
                      in_quotes(name)));
    if (name.empty() || !std::ranges::all_of(name, is_name_character))
      throw InputError(table.where, "a class's name may have only letters, digits, - and _");
    if (scenario.classes.size() == kMaxClasses)
      throw InputError(table.where,
                       fmt::format("a scenario may have at most {} classes, with default", kMaxClasses));
    scenario.classes.push_back({.name = name});
  }
}

}  // namespace weft::formats
