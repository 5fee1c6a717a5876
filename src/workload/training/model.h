// A transformer by its dimensions, and the parameters and arithmetic that follow from them.
#pragma once

#include <cstdint>
#include <optional>

#include "core/units.h"

namespace weft::workload {

enum class ModelStyle : std::uint8_t {
  kGpt,    // two matrices in a feed-forward network, biases, learned positions, one embedding for both ends
  kLlama,  // three matrices, no biases, rotary positions, an embedding for each end
};

enum class Precision : std::uint8_t { kFp8, kBf16, kFp32 };

constexpr Bytes width_of(Precision precision) { return Bytes(1 << static_cast<int>(precision)); }

// Weights and activations, unless they are said to be FP8.
inline constexpr Bytes kElement = width_of(Precision::kBf16);

// How often a token is sent to its experts.
enum class Dispatch : std::uint8_t {
  kPerExpert,
  kPerServer,  // where the GPU on the sender's rail hands it on, as in DeepEP
};

enum class Recompute : std::uint8_t { kNone, kSelective, kFull };

struct Model {
  ModelStyle style = ModelStyle::kGpt;
  std::uint32_t layers = 0;
  std::uint32_t hidden = 0;
  std::uint32_t vocabulary = 51'200;
  std::uint32_t sequence = 2'048;
  std::uint32_t heads = 1;
  std::optional<std::uint32_t> kv_heads;              // default: as many as heads
  std::optional<std::uint32_t> attention_parameters;  // of a layer, for latent attention
  std::optional<std::uint32_t> attention_width;       // of all heads' keys and values; default: twice hidden
  std::optional<std::uint32_t> kv_cache_width;        // default: that of the keys and values
  std::optional<std::uint32_t> ffn;                   // default: four times hidden
  std::optional<bool> tied_embeddings;                // default: in the style of GPT

  std::uint32_t experts = 0;  // routed ones, in each layer after the dense ones
  std::uint32_t top_k = 1;
  std::uint32_t shared_experts = 0;
  std::optional<std::uint32_t> expert_ffn;  // default: ffn
  std::uint32_t dense_layers = 0;
  // A token picks its experts from only some of their groups.
  std::uint32_t expert_groups = 1;
  std::optional<std::uint32_t> top_groups;  // default: all
  Dispatch dispatch = Dispatch::kPerExpert;
  Precision dispatch_precision = Precision::kBf16;

  bool is_gpt() const { return style == ModelStyle::kGpt; }
  // Queries, keys and values are made from a narrow latent, which is cheaper to keep than they are.
  bool has_latent_attention() const { return attention_parameters.has_value(); }
  bool operator==(const Model&) const = default;
};

// Widths are the values of one token.
struct LayerSizes {
  std::int64_t queries = 0;  // and the output of attention
  std::int64_t keys_and_values = 0;
  std::int64_t attention_weights = 0;
  std::int64_t dense_ffn = 0;   // of the feed-forward network or of all shared experts
  std::int64_t expert_ffn = 0;  // of one routed expert; zero in a dense layer
  std::int64_t ffn_inputs = 1;  // matrices that lead into a feed-forward network: two if it is gated

  // The part of attention_weights that comes before the attention core.
  std::int64_t projection_weights() const {
    const auto before = static_cast<double>(queries + keys_and_values);
    return static_cast<std::int64_t>(static_cast<double>(attention_weights) * before /
                                     (before + static_cast<double>(queries)));
  }
};

LayerSizes sizes_of(const Model& model, std::uint32_t layer);

// A layer, or one end of the model.
struct Block {
  enum class Kind : std::uint8_t { kEmbedding, kLayer, kHead };

  Kind kind = Kind::kLayer;
  std::uint32_t layer = 0;
  std::int64_t parameters = 0;         // without the routed experts
  std::int64_t expert_parameters = 0;  // of all routed experts
};

Block embedding_block(const Model& model);
Block layer_block(const Model& model, std::uint32_t layer);
// A head that is not beside the embedding needs its own copy of a tied one.
Block head_block(const Model& model, bool is_beside_embedding);

std::int64_t count_parameters(const Model& model);
// Forward and backward, as Megatron-LM counts them: a token attends to the whole sequence.
double flops_per_token(const Model& model, Recompute recompute);

}  // namespace weft::workload
