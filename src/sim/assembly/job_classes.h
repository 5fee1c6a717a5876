// Finds the class that each job names.
#pragma once

#include "sim/scenario/setup.h"

namespace weft::sim {

// Throws a SettingError for a name that no class has.
void resolve_classes(Scenario& scenario);

}  // namespace weft::sim
