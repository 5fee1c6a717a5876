// The designs of a comparison, and the check that each is still what its name says.
#pragma once

#include <optional>
#include <string>

#include "app/formats/scenario/scenario_reader.h"

namespace weft::formats {

// Those of --designs, or else all that are built in and the scenario's own.
Names designs_to_compare(const ScenarioTree& tree, const std::optional<std::string>& listed);

// Throws if a top-level key, of the file or of --set, changes the planes, the transport or the switching of
// `overrides.design`.
void refuse_contradictions(const ScenarioTree& tree, const Overrides& overrides);

}  // namespace weft::formats
