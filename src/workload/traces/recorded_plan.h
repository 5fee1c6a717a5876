// The scripts that replay a recording.
#pragma once

#include <memory>
#include <vector>

#include "workload/traces/recording.h"

namespace weft::workload {

// `members` are by recorded group, and empty for one that no rank calls or that is given by dimensions.
std::shared_ptr<const Plan> plan_recording(std::shared_ptr<const Recording> recording, std::uint32_t ranks,
                                           const std::vector<std::vector<Rank>>& members,
                                           const Replay& replay);

}  // namespace weft::workload
