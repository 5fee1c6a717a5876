// Says what held a run back, from what was measured. docs/results.md lists the rules in their order.
#pragma once

#include "sim/analysis/link_survey.h"
#include "sim/scenario/setup.h"

namespace weft::sim {

// `result` is complete but for its bottleneck.
Bottleneck find_bottleneck(const Result& result, const Setup& setup, const PortReadings& readings,
                           const LinkSurvey& survey);

}  // namespace weft::sim
