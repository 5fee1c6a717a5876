// The result of a run, for people.
#pragma once

#include <string>

#include "report/run_record.h"

namespace weft::report {

// "1,024 GPUs, 8 planes, 2 tiers, 512 switches, 16,384 links".
std::string describe(const sim::FabricSummary& fabric);

std::string summary(const RunRecord& run);

}  // namespace weft::report
