// Training steps as the operations of each rank: a one-forward-one-backward pipeline, with the collectives of
// tensor, expert and data parallelism in it.
#pragma once

#include <cstdint>
#include <memory>

#include "core/random.h"
#include "workload/ranks/plan.h"
#include "workload/training/training.h"

namespace weft::workload {

// `work` must come from completed(). `random` decides which experts are popular.
std::shared_ptr<const Plan> plan_training(const TrainingWork& work, std::uint32_t gpus, Random random);

}  // namespace weft::workload
