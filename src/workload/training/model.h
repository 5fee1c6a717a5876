// A transformer by its dimensions, and the parameters and arithmetic that follow from them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace weft::workload {

enum class ModelStyle : std::uint8_t {
  kGpt,    // two matrices in a feed-forward network, biases, learned positions, one embedding for both ends
  kLlama,  // three matrices, no biases, rotary positions, an embedding for each end
};

struct Model {
  ModelStyle style = ModelStyle::kGpt;
  std::uint32_t layers = 0;
  std::uint32_t hidden = 0;
  std::uint32_t vocabulary = 51'200;
  std::uint32_t sequence = 2'048;
  std::uint32_t heads = 1;
  std::optional<std::uint32_t> kv_heads;              // default: as many as heads
  std::optional<std::uint32_t> attention_parameters;  // of a layer, for attention of another build
  std::optional<std::uint32_t> attention_width;       // of all heads' keys and values; default: twice hidden
  std::optional<std::uint32_t> ffn;                   // default: four times hidden

  std::uint32_t experts = 0;  // routed ones, in each layer after the dense ones
  std::uint32_t top_k = 1;
  std::uint32_t shared_experts = 0;
  std::optional<std::uint32_t> expert_ffn;  // default: ffn
  std::uint32_t dense_layers = 0;

  bool operator==(const Model&) const = default;
};

struct NamedModel {
  std::string_view name;
  Model model;
};

std::span<const NamedModel> built_in_models();

// A layer, or one end of the model. FLOPs are for one token in the forward pass.
struct Block {
  std::optional<std::uint32_t> layer;
  std::int64_t parameters = 0;         // without the routed experts
  std::int64_t expert_parameters = 0;  // of all routed experts
  double attention_flops = 0;
  double dense_flops = 0;   // of the feed-forward network, the shared experts or the logits
  double expert_flops = 0;  // of the token's routed experts

  double flops() const { return attention_flops + dense_flops + expert_flops; }
};

// What one of `stages` pipeline stages holds, in forward order. Where the layers do not divide evenly, the
// first stages have one more.
std::vector<Block> blocks_of_stage(const Model& model, std::uint32_t stage, std::uint32_t stages);

std::int64_t count_parameters(const Model& model);
// Forward and backward. Recomputation runs each layer forward twice.
double flops_per_token(const Model& model, bool recompute);

}  // namespace weft::workload
