// How a model is trained, and the sizes that follow.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include <string>
#include "core/units.h"
#include "workload/library/collective.h"
#include "workload/training/gpu.h"
#include "workload/training/model.h"

namespace weft::workload {

enum class Axis : std::uint8_t {
  kTensor,
  kData,
  kPipeline,
  kContext,  // always follows the tensor axis
  kReplica,  // all that hold the same dense weights: by context, then by data, then by DualPipe's half
};
// The first three, from the axis that changes fastest with the rank.
using RankOrder = std::array<Axis, 3>;

enum class PipelineSchedule : std::uint8_t { kOneForwardOneBackward, kInterleaved, kZeroBubble, kDualPipe };
enum class ContextExchange : std::uint8_t { kRing, kAllGather };

// Written at the start of the first step, and then of every so many.
struct Checkpoints {
  std::optional<std::uint32_t> every;
  std::optional<bool> blocking;
  std::optional<Bytes> size;
  std::optional<std::string> class_name;

  bool operator==(const Checkpoints&) const = default;
};

// app/formats/settings/training_settings.cpp gives each one's meaning and default.
struct TrainingWork {
  Model model;
  std::optional<std::uint32_t> sequence;
  std::uint32_t tp = 1;
  std::uint32_t cp = 1;
  std::uint32_t pp = 1;
  std::uint32_t ep = 1;
  RankOrder rank_order{Axis::kTensor, Axis::kData, Axis::kPipeline};
  std::optional<std::uint32_t> global_batch;
  std::uint32_t micro_batch = 1;

  std::optional<PipelineSchedule> schedule;
  std::uint32_t virtual_stages = 1;
  std::vector<std::uint32_t> stage_layers;
  bool scatter_gather = false;

  std::optional<bool> sequence_parallel;
  bool tp_overlap = false;
  ContextExchange cp_exchange = ContextExchange::kRing;
  std::optional<bool> ep_overlap;
  double expert_skew = 0;

  bool zero1 = false;
  bool zero2 = false;
  bool zero3 = false;
  std::optional<std::uint32_t> shard_gpus;
  std::optional<std::uint32_t> bucket_parameters;
  bool overlap = true;
  Precision gradient_precision = Precision::kFp32;

  std::optional<double> gpu_tflops;
  Precision precision = Precision::kBf16;
  Recompute recompute = Recompute::kNone;
  std::optional<bool> flash_attention;
  double jitter = 0;

  std::uint32_t iterations = 1;
  std::optional<double> tokens;
  Checkpoints checkpoints;
  Tuning tuning;

  GpuSpec gpu;  // the scenario's
  // The members that each expert group has in one scale-up domain, which the placement decides.
  std::uint32_t expert_gpus_per_server = 1;

  bool is_dual_pipe() const { return schedule == PipelineSchedule::kDualPipe; }
  bool shards_state() const { return zero1 || zero2 || zero3; }
  bool overlaps_experts() const { return *ep_overlap && ep > 1; }
  // The parts into which the model is cut, and how many of them a GPU holds.
  std::uint32_t stages() const { return pp * virtual_stages; }
  std::uint32_t chunks() const { return is_dual_pipe() ? 2 : virtual_stages; }
  // Of a micro-batch, in one tensor group.
  std::int64_t tokens_in_pass() const { return std::int64_t{micro_batch} * model.sequence / cp; }
  Bytes activations() const { return kElement * tokens_in_pass() * model.hidden; }
  std::optional<double> peak_tflops() const {
    return precision == Precision::kFp8 ? gpu.peak_fp8_tflops : gpu.peak_tflops;
  }
};

// The GPUs that hold the same weights. They form `copies` groups, each of which shares the state out.
struct Replication {
  std::uint32_t shards = 1;
  std::uint32_t copies = 1;

  std::uint32_t all() const { return shards * copies; }
  bool operator==(const Replication&) const = default;
};

struct TrainingShape {
  std::uint32_t dp = 0;
  std::uint32_t micro_batches = 0;  // of a replica, in a step
  std::int64_t parameters = 0;
  std::int64_t step_tokens = 0;
  double step_flops = 0;
  double model_flops = 0;  // the same without recomputation
  // The size of one operation of one GPU, or zero if there is none.
  Bytes tensor_bytes;
  Bytes context_bytes;
  Bytes pipeline_bytes;
  Bytes expert_bytes;
  Bytes gradient_bytes;  // that a GPU reduces with other replicas, in the mean over the stages
  Bytes memory;          // of the fullest GPU

  bool operator==(const TrainingShape&) const = default;
};

// Returns `work` with its defaults filled in, and the sequence length copied to the model. Throws a
// SettingError, whose keys are those of a job ("tp"), if it cannot run on so many GPUs. The functions of this
// folder take only such work, unless they call it `given`.
TrainingWork completed(const TrainingWork& given, std::uint32_t gpus);

// Throws a SettingError if the scripts would be too long to read.
void check_length(const TrainingWork& work);

inline std::uint32_t count_replicas(const TrainingWork& work, std::uint32_t gpus) {
  return gpus / work.tp / work.cp / work.pp;
}
inline std::uint32_t count_micro_batches(const TrainingWork& work, std::uint32_t gpus) {
  return *work.global_batch / work.micro_batch / count_replicas(work, gpus);
}
Replication dense_replication(const TrainingWork& work, std::uint32_t gpus);
Replication expert_replication(const TrainingWork& work, std::uint32_t gpus);

TrainingShape shape_of(const TrainingWork& given, std::uint32_t gpus);

}  // namespace weft::workload
