// Fills in a recipe's defaults, and refuses one that cannot run.
#include <fmt/core.h>

#include <limits>
#include <numeric>

#include "core/error.h"
#include "core/text/text.h"
#include "workload/ranks/plan.h"
#include "workload/training/training.h"

namespace weft::workload {
namespace {

void require(bool holds, std::vector<std::string> keys, const std::string& otherwise) {
  if (!holds) throw SettingError(std::move(keys), otherwise);
}

void check_model(const Model& model) {
  require(model.kv_heads.value_or(1) <= model.heads, {"model"}, "the model has more kv_heads than heads");
  if (model.experts == 0) return;
  require(model.top_k <= model.experts, {"model"},
          fmt::format("top_k is {}, but the model has {}", model.top_k, counted(model.experts, "expert")));
  require(model.dense_layers < model.layers, {"model"},
          "the model has experts, but dense_layers leaves no layer for them");
  require(model.experts % model.expert_groups == 0, {"model"},
          fmt::format("expert_groups must divide the model's {} experts", model.experts));
  const std::uint32_t groups = model.top_groups.value_or(model.expert_groups);
  require(groups <= model.expert_groups, {"model"}, "the model has more top_groups than expert_groups");
  require(model.top_k <= groups * (model.experts / model.expert_groups), {"model"},
          "top_k is more than the experts in top_groups groups");
}

void check_degrees(const TrainingWork& work, std::uint32_t gpus) {
  const Model& model = work.model;
  const bool has_cp = work.cp > 1;
  require(work.tp <= gpus / work.cp / work.pp && gpus % (work.tp * work.cp * work.pp) == 0,
          {"tp", "cp", "pp", "gpus", "on"},
          fmt::format("its {} are no multiple of tp x {}pp = {:.0f}", counted(gpus, "GPU"),
                      has_cp ? "cp x " : "", 1.0 * work.tp * work.cp * work.pp));
  require(
      !has_cp || model.sequence % (2 * work.cp) == 0, {"cp"},
      fmt::format("the sequence of {} cannot be cut into 2 x cp = {} pieces", model.sequence, 2 * work.cp));
  require(work.ep == 1 || model.experts > 0, {"ep"}, "ep needs a model with experts");
  require(work.expert_skew == 0 || model.experts > 0, {"expert_skew"},
          "expert_skew needs a model with experts");
  require(model.experts % work.ep == 0, {"ep"},
          fmt::format("ep must divide the model's {} experts", model.experts));
  const std::uint32_t in_stage = gpus / work.tp / work.pp;
  require(in_stage % work.ep == 0, {"ep"},
          fmt::format("ep must divide the number of replicas{}, GPUs / (tp x pp) = {}",
                      has_cp ? " times cp" : "", in_stage));
  const std::uint32_t holders = in_stage * (work.is_dual_pipe() ? 2 : 1);
  require(!work.shards_state() || holders % work.shard_gpus.value_or(1) == 0, {"shard_gpus"},
          fmt::format("shard_gpus must divide the {} that hold the same weights", counted(holders, "GPU")));
  require(*work.sequence_parallel || !work.tp_overlap, {"tp_overlap"}, "tp_overlap needs sequence_parallel");
}

void check_stages(const TrainingWork& work) {
  const std::uint32_t layers = work.model.layers;
  require(work.pp <= layers, {"pp"},
          fmt::format("pp is {}, but the model has {}", work.pp, counted(layers, "layer")));
  if (work.virtual_stages > 1) {
    require(work.schedule == PipelineSchedule::kInterleaved, {"virtual_stages"},
            "virtual_stages needs schedule = \"interleaved\"");
    require(work.pp > 1, {"virtual_stages"}, "virtual_stages needs a pipeline: set pp");
    require(work.stages() <= layers + 2, {"virtual_stages"},
            fmt::format("pp x virtual_stages is {}, but the model has only {} and its two ends",
                        work.stages(), counted(layers, "layer")));
  }
  require(!work.is_dual_pipe() || work.pp % 2 == 0, {"schedule"}, "dualpipe needs an even pp");
  require(!*work.ep_overlap || work.schedule != PipelineSchedule::kZeroBubble, {"ep_overlap"},
          "ep_overlap pairs whole passes, which zero-bubble splits: choose another schedule");
  if (work.stage_layers.empty()) return;
  require(work.stage_layers.size() == work.stages(), {"stage_layers"},
          fmt::format("stage_layers lists {}, but pp x virtual_stages is {}",
                      counted(work.stage_layers.size(), "stage"), work.stages()));
  const std::uint32_t listed = std::accumulate(work.stage_layers.begin(), work.stage_layers.end(), 0U);
  require(listed == layers, {"stage_layers"},
          fmt::format("stage_layers adds up to {}, but the model has {}", listed, counted(layers, "layer")));
}

std::uint32_t checked_batch(const TrainingWork& work, std::uint32_t dp) {
  const std::uint64_t round = std::uint64_t{dp} * work.micro_batch;
  const std::uint32_t least = work.is_dual_pipe() ? 2 * work.pp : work.pp;
  const std::uint64_t batch = work.global_batch ? *work.global_batch : round * least;
  require(batch % round == 0, {"global_batch"},
          fmt::format("global_batch must be a multiple of {}: a micro-batch of {} for each of {}", round,
                      work.micro_batch, counted(dp, "replica")));
  require(batch <= std::numeric_limits<std::uint32_t>::max(), {"micro_batch"}, "its batch is too large");
  const std::uint64_t micro_batches = batch / round;
  const std::string has = "each replica has " + counted(micro_batches, "micro-batch", "micro-batches");
  require(work.virtual_stages == 1 || micro_batches % work.pp == 0, {"global_batch"},
          fmt::format("{}, and an interleaved pipeline needs a multiple of pp = {}", has, work.pp));
  require(!work.is_dual_pipe() || (micro_batches % 2 == 0 && micro_batches >= least), {"global_batch"},
          fmt::format("{}, and dualpipe needs an even number of at least 2 x pp = {}", has, least));
  return static_cast<std::uint32_t>(batch);
}

template <class T>
void unless_set(std::optional<T>& setting, T value) {
  setting = setting.value_or(value);
}

}  // namespace

TrainingWork completed(const TrainingWork& given, std::uint32_t gpus) {
  TrainingWork work = given;
  work.sequence = work.model.sequence = work.sequence.value_or(work.model.sequence);
  unless_set(work.schedule, work.virtual_stages > 1 ? PipelineSchedule::kInterleaved
                                                    : PipelineSchedule::kOneForwardOneBackward);
  unless_set(work.sequence_parallel, work.tp_overlap);
  unless_set(work.ep_overlap, work.is_dual_pipe());
  // GPT was trained on A100s before there was a fused attention kernel.
  unless_set(work.flash_attention,
             !work.model.is_gpt() || work.tuning.library.architecture != Architecture::kAmpere);
  if (!work.gpu.peak_tflops) unless_set(work.gpu_tflops, kTflopsWithoutGpu);

  check_model(work.model);
  check_degrees(work, gpus);
  check_stages(work);
  require(work.gpu_tflops || work.peak_tflops(), {"precision"},
          "this GPU has no FP8: set precision = \"bf16\", or compute.peak_fp8_tflops");
  work.global_batch = checked_batch(work, count_replicas(work, gpus));
  return work;
}

void check_length(const TrainingWork& work) {
  const double ring_steps = work.cp_exchange == ContextExchange::kRing ? work.cp : 1;
  const double passes = static_cast<double>(*work.global_batch) / work.micro_batch * work.model.layers *
                        work.tp * work.cp * ring_steps;
  require(passes <= kMostOperations, {"global_batch", "model"},
          "it is too large to simulate: lower global_batch");
  require(passes * work.iterations <= kMostOperations, {"iterations"}, kTooLongForPackets);
}

}  // namespace weft::workload
