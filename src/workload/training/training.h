// How a model is trained, and the sizes that follow.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "core/units.h"
#include "workload/library/collective.h"
#include "workload/training/model.h"

namespace weft::workload {

// Weights, activations and gradients are all 16 bits wide.
inline constexpr Bytes kElement = Bytes(2);

enum class Axis : std::uint8_t { kTensor, kData, kPipeline };
// From the axis that changes fastest with the rank.
using RankOrder = std::array<Axis, 3>;

struct TrainingWork {
  Model model;
  std::optional<std::uint32_t> sequence;  // default: the model's
  std::uint32_t tp = 1;
  std::uint32_t pp = 1;
  std::uint32_t ep = 1;  // neighbouring data-parallel replicas that share out the experts
  RankOrder rank_order{Axis::kTensor, Axis::kData, Axis::kPipeline};
  std::optional<std::uint32_t> global_batch;  // default: a micro-batch for each stage of each replica
  std::uint32_t micro_batch = 1;
  double gpu_tflops = 400;  // while it computes
  bool recompute = false;
  bool zero3 = false;
  bool overlap = true;
  double expert_skew = 0;
  std::uint32_t iterations = 1;
  std::optional<double> tokens;
  Tuning tuning;
};

struct TrainingShape {
  std::uint32_t dp = 0;
  std::uint32_t micro_batches = 0;  // of a replica, in a step
  std::int64_t parameters = 0;
  std::int64_t step_tokens = 0;
  double step_flops = 0;
  // The size of one operation of one GPU, or zero if there is none.
  Bytes tensor_bytes;
  Bytes pipeline_bytes;
  Bytes expert_bytes;
  Bytes gradient_bytes;  // that a GPU reduces with other replicas, in the mean over the stages

  bool operator==(const TrainingShape&) const = default;
};

// Returns `work` with its defaults filled in, and the sequence length copied to the model. Throws a
// SettingError, whose keys are those of a job ("tp"), if it cannot run on so many GPUs.
TrainingWork completed(TrainingWork work, std::uint32_t gpus);

// Throws a SettingError if the scripts would be too long to read. `work` must come from completed().
void check_length(const TrainingWork& work);

TrainingShape shape_of(const TrainingWork& given, std::uint32_t gpus);

// What one GPU holds of a block's weights: the dense ones, and the routed experts'.
inline Bytes dense_bytes(const Block& block, const TrainingWork& work) {
  return kElement * (block.parameters / work.tp);
}
inline Bytes expert_bytes(const Block& block, const TrainingWork& work) {
  return kElement * (block.expert_parameters / work.ep / work.tp);
}

}  // namespace weft::workload
