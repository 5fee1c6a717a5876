#include "sim/assembly/job_classes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/error.h"
#include "core/text/text.h"

namespace weft::sim {

void resolve_classes(Scenario& scenario) {
  std::vector<std::string_view> names;
  names.reserve(scenario.classes.size());
  for (const fabric::TrafficClass& each : scenario.classes) names.emplace_back(each.name);
  for (std::size_t index = 0; index < scenario.jobs.size(); ++index) {
    workload::JobSpec& job = scenario.jobs[index];
    const auto found = std::ranges::find(names, lower_case(trim(job.class_name)));
    if (found != names.end()) {
      job.class_id = static_cast<ClassId>(found - names.begin());
      continue;
    }
    const auto* checkpoints = std::get_if<workload::CheckpointWork>(&job.work);
    throw SettingError(
        {checkpoints != nullptr ? fmt::format("job.{}.checkpoint.class", index_of(checkpoints->of))
                                : fmt::format("job.{}.class", index)},
        fmt::format("there is no class {}, only {}: a table [classes.NAME] adds one",
                    in_quotes(job.class_name), fmt::join(names, ", ")));
  }
}

}  // namespace weft::sim
