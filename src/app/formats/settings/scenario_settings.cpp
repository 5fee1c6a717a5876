// The settings at the top of a scenario.
#include "app/formats/settings/sections.h"

namespace weft::formats {

Settings bind_scenario(sim::Scenario& scenario) {
  Settings settings;
  settings.add("design", scenario.design, text("a design's name"),
               "The built-in design or `[designs.NAME]` to run");
  settings.add("seed", scenario.seed, any_whole(), "Decides every random choice");
  settings.add("time_limit", scenario.time_limit, duration(Time::ns(1)),
               "Simulated time at which the run is given up");
  settings.add("fidelity", scenario.fidelity,
               choice<sim::Fidelity>({{"packet", sim::Fidelity::kPacket},
                                      {"sampled", sim::Fidelity::kSampled},
                                      {"flow", sim::Fidelity::kFlow}}),
               "Simulates every packet, or [composes the jobs](long-runs.md) from fair rates, with or "
               "without samples of packets");
  settings
      .add("timeline_step", scenario.timeline_step, duration(Time::ns(100)),
           "The step of `timeline.csv`, doubled until at most 65,536 cover the run")
      .otherwise("the shortest that gives at most 1,000 steps");
  settings.add("slowdown", scenario.slowdown, boolean(),
               "Also runs each job alone on the same GPUs, and reports how much the others slow it");
  declare_cluster(settings, scenario.cluster);
  declare_library(settings, scenario);
  declare_compute(settings, scenario.compute);
  declare_fabric(settings, scenario.fabric);
  declare_transport(settings, scenario.transport);
  declare_switching(settings, scenario.switching);
  declare_classes(settings, scenario.classes);
  declare_sampling(settings, scenario.sampling);
  declare_operations(settings, scenario.operations);
  for (const char* key : {"job", "fault", "designs", "gpus"}) settings.mention(key);
  return settings;
}

}  // namespace weft::formats
