// From a scenario to its Setup: the topology, the defaults, the jobs' places and the faults' targets.
#pragma once

#include "sim/scenario/setup.h"

namespace weft::sim {

// Throws a SettingError (its keys as in --set: "fabric.leaf_down", "job.0.on") or an InputError with a
// location.
Setup prepare(Scenario scenario);

// Makes the workload again, after a change to the scenario's jobs or fidelity.
void place_work(Setup& setup);

}  // namespace weft::sim
