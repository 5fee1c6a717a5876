#include "workload/training/training.h"

#include <fmt/core.h>

#include <limits>

#include "core/error.h"
#include "core/text/text.h"
#include "workload/ranks/plan.h"

namespace weft::workload {
namespace {

void require(bool holds, std::vector<std::string> keys, const std::string& otherwise) {
  if (!holds) throw SettingError(std::move(keys), otherwise);
}

void check_model(const Model& model) {
  require(model.kv_heads.value_or(1) <= model.heads, {"model"}, "the model has more kv_heads than heads");
  require(model.experts == 0 || model.top_k <= model.experts, {"model"},
          fmt::format("top_k is {}, but the model has {}", model.top_k, counted(model.experts, "expert")));
  require(model.experts == 0 || model.dense_layers < model.layers, {"model"},
          "the model has experts, but dense_layers leaves no layer for them");
}

}  // namespace

TrainingWork completed(TrainingWork work, std::uint32_t gpus) {
  const Model& model = work.model;
  check_model(model);
  const std::uint64_t replica = std::uint64_t{work.tp} * work.pp;
  require(gpus % replica == 0, {"tp", "pp", "gpus", "on"},
          fmt::format("its {} are no multiple of tp x pp = {}", counted(gpus, "GPU"), replica));
  require(work.pp <= model.layers, {"pp"},
          fmt::format("pp is {}, but the model has {}", work.pp, counted(model.layers, "layer")));
  const std::uint64_t dp = gpus / replica;
  require(work.ep == 1 || model.experts > 0, {"ep"}, "ep needs a model with experts");
  require(work.expert_skew == 0 || model.experts > 0, {"expert_skew"},
          "expert_skew needs a model with experts");
  require(model.experts % work.ep == 0, {"ep"},
          fmt::format("ep must divide the model's {} experts", model.experts));
  require(dp % work.ep == 0, {"ep"},
          fmt::format("ep must divide the number of replicas, GPUs / (tp x pp) = {}", dp));

  const std::uint64_t round = dp * work.micro_batch;
  const std::uint64_t batch = work.global_batch ? *work.global_batch : round * work.pp;
  require(batch % round == 0, {"global_batch"},
          fmt::format("global_batch must be a multiple of {}: a micro-batch of {} for each of {}", round,
                      work.micro_batch, counted(dp, "replica")));
  require(batch <= std::numeric_limits<std::uint32_t>::max(), {"micro_batch"}, "its batch is too large");
  work.global_batch = static_cast<std::uint32_t>(batch);
  work.sequence = work.model.sequence = work.sequence.value_or(model.sequence);
  return work;
}

void check_length(const TrainingWork& work) {
  const double passes =
      static_cast<double>(*work.global_batch) / work.micro_batch * work.model.layers * work.tp;
  require(passes <= kMostOperations, {"global_batch", "model"},
          "it is too large to simulate: lower global_batch");
  require(passes * work.iterations <= kMostOperations, {"iterations"}, kTooLongForPackets);
}

TrainingShape shape_of(const TrainingWork& given, std::uint32_t gpus) {
  const TrainingWork work = completed(given, gpus);
  const Model& model = work.model;
  TrainingShape shape{.dp = gpus / work.tp / work.pp,
                      .parameters = count_parameters(model),
                      .step_tokens = std::int64_t{*work.global_batch} * model.sequence};
  shape.micro_batches = *work.global_batch / work.micro_batch / shape.dp;
  shape.step_flops = flops_per_token(model, work.recompute) * static_cast<double>(shape.step_tokens);
  const Bytes activations = kElement * work.micro_batch * model.sequence * model.hidden;
  if (work.tp > 1) shape.tensor_bytes = activations;
  if (work.pp > 1) shape.pipeline_bytes = activations / work.tp;
  if (work.ep > 1) shape.expert_bytes = activations * model.top_k / work.tp;
  for (std::uint32_t stage = 0; stage < work.pp; ++stage) {
    for (const Block& block : blocks_of_stage(model, stage, work.pp)) {
      if (shape.dp > 1) shape.gradient_bytes += dense_bytes(block, work);
      if (shape.dp > work.ep) shape.gradient_bytes += expert_bytes(block, work);
    }
  }
  shape.gradient_bytes = shape.gradient_bytes / work.pp;
  return shape;
}

}  // namespace weft::workload
