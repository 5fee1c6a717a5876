#include "app/formats/models/hugging_face.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "app/formats/format.h"
#include "app/formats/models/models.h"
#include "app/formats/text/json_reader.h"
#include "app/formats/text/line_reader.h"
#include "core/text/text.h"

namespace weft::formats {
namespace {

using nlohmann::json;
using Keys = std::initializer_list<std::string_view>;

// The kinds of model whose feed-forward network has no gate.
constexpr auto kLikeGpt =
    std::to_array<std::string_view>({"bloom", "falcon", "gpt2", "gpt_bigcode", "gpt_neox", "gptj", "mpt",
                                     "nemotron", "opt", "phi", "starcoder2"});

// Keys of encoders, and of layers that are not attention and a feed-forward network.
constexpr auto kOtherLayers =
    std::to_array<std::string_view>({"encoder_layers", "hybrid_override_pattern", "linear_num_value_heads",
                                     "mamba_d_state", "num_decoder_layers", "state_size", "type_vocab_size"});

// Small enough that three can be multiplied.
constexpr std::int64_t kLargestDimension = 1 << 20;

// Turns the configuration into the table of dimensions that a scenario could have given.
class ConfigReader {
 public:
  ConfigReader(const TextFile& file, const json& config) : file_(file), config_(config) {}

  Value table() && {
    refuse_other_layers();
    const json* type = find({"model_type"}).second;
    const std::string name = type != nullptr && type->is_string() ? type->get<std::string>() : "";
    table_.set("style", std::ranges::find(kLikeGpt, name) != kLikeGpt.end() ? "gpt" : "llama");
    require("layers", {"num_hidden_layers", "n_layer", "n_layers"});
    const std::int64_t hidden = require("hidden", {"hidden_size", "n_embd", "d_model"});
    const std::int64_t heads = require("heads", {"num_attention_heads", "n_head", "n_heads"});
    require("vocabulary", {"vocab_size"});
    if (!copy("ffn", {"intermediate_size", "n_inner", "ffn_dim", "ffn_hidden_size"}) &&
        table_.at("style").text != "gpt")
      require("expert_ffn", {"intermediate_size", "moe_intermediate_size"});
    copy("kv_heads", {"num_key_value_heads", "num_kv_heads"});
    if (is_true("multi_query") && !is_true("new_decoder_architecture")) table_.set("kv_heads", 1);
    if (const json* tied = find({"tie_word_embeddings"}).second; tied != nullptr && tied->is_boolean())
      table_.set("tied_embeddings", tied->get<bool>());
    else if (name.starts_with("gemma") || name.starts_with("cohere"))
      table_.set("tied_embeddings", true);
    add_sequence();
    add_attention(hidden, heads);
    add_experts(name);
    return std::move(table_);
  }

 private:
  // The first of the keys that has a value.
  std::pair<std::string_view, const json*> find(Keys keys) const {
    for (const std::string_view key : keys) {
      if (const auto found = config_.find(key); found != config_.end() && !found->is_null())
        return {key, &*found};
    }
    return {*keys.begin(), nullptr};
  }
  bool is_true(std::string_view key) const {
    const json* value = find({key}).second;
    return value != nullptr && *value == true;
  }

  Location place_of(std::string_view key) const {
    const std::size_t at = file_.text.find(fmt::format("\"{}\"", key));
    if (at == std::string::npos) return {file_.path};
    return {file_.path, 1 + static_cast<std::size_t>(std::ranges::count(file_.text.substr(0, at), '\n'))};
  }

  std::optional<std::int64_t> number(Keys keys, double largest = kLargestDimension) const {
    const auto [key, value] = find(keys);
    if (value == nullptr) return std::nullopt;
    const double real = value->is_number() ? value->get<double>() : -1;
    if (real < 0 || real > largest || real != static_cast<double>(static_cast<std::int64_t>(real))) {
      throw InputError(place_of(key), fmt::format("{} must be a whole number up to {}", key,
                                                  grouped(static_cast<std::uint64_t>(largest))));
    }
    return static_cast<std::int64_t>(real);
  }
  std::int64_t needed(Keys keys) const {
    if (const std::optional<std::int64_t> found = number(keys)) return *found;
    throw InputError(
        {file_.path},
        fmt::format("it has no {}: if the model names that otherwise, give it as a table of dimensions",
                    *keys.begin()));
  }

  void set(std::string_view own, std::int64_t value, std::string_view from) {
    table_.set(own, value).where = place_of(from);
  }
  std::int64_t require(std::string_view own, Keys keys) {
    set(own, needed(keys), find(keys).first);
    return needed(keys);
  }
  bool copy(std::string_view own, Keys keys) {
    if (number(keys)) require(own, keys);
    return number(keys).has_value();
  }

  void refuse_other_layers() const {
    for (const std::string_view key : kOtherLayers) {
      if (find({key}).second == nullptr) continue;
      throw InputError(
          place_of(key),
          fmt::format("{} belongs to an encoder, or to a kind of layer that is not modelled", key));
    }
    for (const std::string_view key : {"decoder_sparse_step", "moe_layer_freq", "interleave_moe_layer_step",
                                       "moe_layer_interval", "mlp_only_layers"}) {
      const json* value = find({key}).second;
      if (value == nullptr || *value == 1 || *value == json::array()) continue;
      throw InputError(place_of(key),
                       fmt::format("{} puts dense layers between those with experts, which is not "
                                   "modelled: give the model as a table, with dense_layers",
                                   key));
    }
  }

  // A model whose context was stretched afterwards had most of its training at the original length.
  void add_sequence() {
    if (const json* rope = find({"rope_scaling", "rope_parameters"}).second;
        rope != nullptr && rope->is_object()) {
      constexpr std::string_view kOriginal = "original_max_position_embeddings";
      if (const auto original = ConfigReader(file_, *rope).number({kOriginal}))
        return set("sequence", *original, kOriginal);
    }
    const Keys keys{"original_max_position_embeddings", "max_position_embeddings", "n_positions",
                    "max_seq_len"};
    if (const auto longest = number(keys, 1e12))
      set("sequence", std::min(*longest, kLargestDimension), find(keys).first);
  }

  void add_attention(std::int64_t hidden, std::int64_t heads) {
    const std::optional<std::int64_t> latent = number({"kv_lora_rank"});
    if (!latent) {
      if (const auto size = number({"head_dim"})) set("attention_width", 2 * heads * *size, "head_dim");
      return;
    }
    const std::int64_t turned = needed({"qk_rope_head_dim"});
    const std::int64_t plain = needed({"qk_nope_head_dim"});
    const std::int64_t value = needed({"v_head_dim"});
    const std::int64_t queries = heads * (plain + turned);
    const std::int64_t query_latent = number({"q_lora_rank"}).value_or(0);
    set("attention_width", queries + heads * value, "v_head_dim");
    set("kv_cache_width", *latent + turned, "kv_lora_rank");
    set("attention_parameters",
        (query_latent > 0 ? (hidden + queries) * query_latent : hidden * queries) +
            hidden * (*latent + turned) + *latent * heads * (plain + value) + heads * value * hidden,
        "kv_lora_rank");
    table_.take("kv_heads");
  }

  void refuse_unknown_experts() const {
    for (const auto& [key, value] : config_.items()) {
      const bool is_of_experts =
          key.find("expert") != std::string::npos || key.find("moe") != std::string::npos;
      if (!is_of_experts || !value.is_number() || value <= 1) continue;
      throw InputError(place_of(key),
                       fmt::format("{} tells of experts, but no known key gives their number: give the "
                                   "model as a table of dimensions",
                                   in_quotes(key)));
    }
  }

  void add_experts(const std::string& type) {
    const Keys count{"n_routed_experts", "num_local_experts", "num_experts", "moe_num_experts"};
    if (!number(count)) refuse_unknown_experts();
    if (number(count).value_or(0) <= 1) return;
    require("experts", count);
    require("top_k", {"num_experts_per_tok", "experts_per_token", "moe_k"});
    // Llama 4 has one shared expert, and says so nowhere.
    if (type.starts_with("llama4")) table_.set("shared_experts", 1);
    copy("expert_ffn", {"moe_intermediate_size"});
    copy("shared_experts", {"n_shared_experts", "num_shared_experts", "moe_num_shared_experts"});
    if (const auto shared = number({"shared_expert_intermediate_size"})) {
      const std::int64_t one = std::max<std::int64_t>(needed({"moe_intermediate_size"}), 1);
      set("shared_experts", (*shared + one / 2) / one, "shared_expert_intermediate_size");
    }
    copy("dense_layers", {"first_k_dense_replace", "moe_layer_start_index"});
    if (copy("expert_groups", {"n_group"})) copy("top_groups", {"topk_group"});
    if (type != "deepseek_v3") return;
    table_.set("dispatch", "per-server");
    table_.set("dispatch_precision", "fp8");
  }

  const TextFile& file_;
  const json& config_;
  Value table_ = Value::table();
};

bool looks_like_config(const TextFile& file) {
  return after_comments(file.text).starts_with('{') &&
         (file.text.find("\"model_type\"") != std::string::npos ||
          file.text.find("\"hidden_size\"") != std::string::npos);
}

Input::Content read_config(const TextFile& file, Warnings& /*warnings*/) { return read_hugging_face(file); }

}  // namespace

const Format kHuggingFace{"a Hugging Face config", looks_like_config, read_config};

workload::Model read_hugging_face(const TextFile& file) {
  const json root = read_json(file, "key");
  if (!root.is_object())
    throw InputError({file.path}, "this is not the config.json of a transformer: it has no keys");
  // A model that also sees or hears keeps its language model apart.
  const auto text = root.find("text_config");
  return model_from(ConfigReader(file, text != root.end() && text->is_object() ? *text : root).table());
}

}  // namespace weft::formats
