#include "workload/training/model.h"

#include <algorithm>
#include <array>

namespace weft::workload {
namespace {

// Latent attention has five matrices: queries down and up, keys and values down and up, and the output.
constexpr std::uint32_t kDeepSeekAttention =
    7168 * 1536 + 1536 * 128 * 192 + 7168 * 576 + 512 * 128 * 256 + 128 * 128 * 7168;

constexpr std::array<NamedModel, 3> kBuiltIn{{
    {"gpt3-175b", {.layers = 96, .hidden = 12'288, .heads = 96}},
    {"llama3-70b",
     {.style = ModelStyle::kLlama,
      .layers = 80,
      .hidden = 8192,
      .vocabulary = 128'256,
      .sequence = 8192,
      .heads = 64,
      .kv_heads = 8,
      .ffn = 28'672}},
    {"deepseek-v3",
     {.style = ModelStyle::kLlama,
      .layers = 61,
      .hidden = 7168,
      .vocabulary = 129'280,
      .sequence = 4096,
      .heads = 128,
      .attention_parameters = kDeepSeekAttention,
      .attention_width = 128 * (192 + 128),
      .ffn = 18'432,
      .experts = 256,
      .top_k = 8,
      .shared_experts = 1,
      .expert_ffn = 2048,
      .dense_layers = 3}},
}};

// Each weight of a matrix is multiplied and added once.
double flops_of(std::int64_t weights) { return 2 * static_cast<double>(weights); }

Block layer_block(const Model& model, std::uint32_t layer) {
  const bool is_gpt = model.style == ModelStyle::kGpt;
  const std::int64_t hidden = model.hidden;
  const std::int64_t kv_width = hidden * model.kv_heads.value_or(model.heads) / model.heads;
  const std::int64_t attention =
      model.attention_parameters ? *model.attention_parameters : 2 * hidden * (hidden + kv_width);
  const std::int64_t ffn = model.ffn.value_or(4 * model.hidden);
  const auto weights_of_network = [&](std::int64_t width) { return (is_gpt ? 2 : 3) * hidden * width; };

  const std::int64_t attended = model.attention_width ? *model.attention_width : 2 * hidden;
  Block block{.layer = layer, .attention_flops = flops_of(attention + attended * model.sequence)};
  std::int64_t dense = weights_of_network(ffn);
  if (model.experts > 0 && layer >= model.dense_layers) {
    const std::int64_t expert = weights_of_network(model.expert_ffn ? *model.expert_ffn : ffn);
    const std::int64_t router = hidden * model.experts;
    dense = expert * model.shared_experts + router;
    block.expert_parameters = expert * model.experts;
    block.expert_flops = flops_of(expert * model.top_k);
  }
  const std::int64_t norms_and_biases = is_gpt ? 7 * hidden + 2 * kv_width + ffn : 2 * hidden;
  block.parameters = attention + dense + norms_and_biases;
  block.dense_flops = flops_of(dense);
  return block;
}

}  // namespace

std::span<const NamedModel> built_in_models() { return kBuiltIn; }

std::vector<Block> blocks_of_stage(const Model& model, std::uint32_t stage, std::uint32_t stages) {
  const bool is_gpt = model.style == ModelStyle::kGpt;
  const std::int64_t embedding = std::int64_t{model.vocabulary} * model.hidden;
  const auto first_layer = [&](std::uint32_t of) {
    return of * (model.layers / stages) + std::min(of, model.layers % stages);
  };
  std::vector<Block> blocks;
  if (stage == 0)
    blocks.push_back({.parameters = embedding + (is_gpt ? std::int64_t{model.sequence} * model.hidden : 0)});
  for (std::uint32_t layer = first_layer(stage); layer < first_layer(stage + 1); ++layer) {
    blocks.push_back(layer_block(model, layer));
  }
  // A last stage that is not the first needs its own copy of a shared embedding.
  if (stage + 1 == stages) {
    blocks.push_back(
        {.parameters = is_gpt && stage == 0 ? 0 : embedding, .dense_flops = flops_of(embedding)});
  }
  return blocks;
}

std::int64_t count_parameters(const Model& model) {
  std::int64_t sum = 0;
  for (const Block& block : blocks_of_stage(model, 0, 1)) sum += block.parameters + block.expert_parameters;
  return sum;
}

double flops_per_token(const Model& model, bool recompute) {
  double sum = 0;
  for (const Block& block : blocks_of_stage(model, 0, 1))
    sum += block.flops() * (recompute && block.layer ? 4 : 3);
  return sum;
}

}  // namespace weft::workload
