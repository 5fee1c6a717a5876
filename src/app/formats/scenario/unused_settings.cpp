#include "app/formats/scenario/unused_settings.h"

#include <fmt/core.h>

#include <algorithm>

#include "app/formats/settings/sections.h"

namespace weft::formats {

void UnusedSettings::add(const Origins& given, const sim::Scenario& prepared) {
  sim::Scenario scratch{.classes = prepared.classes};
  const Settings settings = bind_scenario(scratch);
  for (const Setting& setting : settings.all()) {
    const auto origin = given.find(setting.key);
    if (origin == given.end()) continue;
    // The same key in two designs' own tables is two settings.
    const Location& where = origin->second.where;
    auto entry = std::ranges::find_if(given_, [&](const Given& each) {
      return each.key == setting.key && each.where.file == where.file && each.where.line == where.line;
    });
    if (entry == given_.end()) entry = given_.insert(entry, {setting.key, where});

    const std::vector<Condition>& conditions = setting.conditions;
    std::size_t met = 0;
    while (met < conditions.size() && conditions[met].holds(prepared)) ++met;
    if (met == conditions.size()) {
      entry->used = true;
    } else if (met >= entry->met) {
      entry->unmet = conditions[met].words;
      entry->met = met;
    }
  }
}

void UnusedSettings::report(Warnings& warnings) const {
  for (const Given& each : given_) {
    if (each.used) continue;
    warn(warnings, each.where,
         fmt::format("{} is ignored, because it applies only {}", each.key, each.unmet));
  }
}

void warn_of_unused(const Origins& given, const sim::Scenario& prepared, Warnings& warnings) {
  UnusedSettings unused;
  unused.add(given, prepared);
  unused.report(warnings);
}

}  // namespace weft::formats
