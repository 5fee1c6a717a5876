// One collective on all of a job's ranks, repeated back to back as nccl-tests does.
#pragma once

#include <cstdint>
#include <memory>

#include "workload/ranks/plan.h"

namespace weft::workload {

std::shared_ptr<const Plan> repeat_collective(const Collective& collective, std::uint32_t ranks,
                                              std::uint32_t iterations);

}  // namespace weft::workload
