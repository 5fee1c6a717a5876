// The keys of a [[job]] that runs a collective or trains a model.
#include <algorithm>

#include "app/formats/models/models.h"
#include "app/formats/settings/sections.h"
#include "core/text/text.h"

namespace weft::formats {
namespace {

using workload::Algorithm;
using workload::Axis;
using workload::CollectiveKind;
using workload::Model;
using workload::Precision;
using workload::Recompute;
using workload::TrainingWork;

// These keep every count of parameters and bytes within 64 bits.
constexpr std::uint32_t kMaxLayers = 512;
constexpr std::uint32_t kMaxHidden = 1U << 17;
constexpr std::uint32_t kMaxWidth = 1U << 20;
constexpr std::uint32_t kMaxSequence = 1U << 21;
constexpr std::uint32_t kMaxExperts = 4096;
constexpr std::uint32_t kMaxChosenExperts = 64;
constexpr std::uint32_t kMaxMicroBatch = 4096;
constexpr std::uint32_t kMaxIterations = 100'000;

Model read_model(const Value& value) {
  if (value.kind != Value::Kind::kTable) return find_model(value);
  Value table = value;
  const Value base = table.take("base");
  return model_from(table, base.kind == Value::Kind::kNull ? Model() : find_model(base));
}

Value write_model(const Model& given) {
  if (given == Model()) return {};
  for (const auto& [name, model] : built_in_models()) {
    if (model == given) return name;
  }
  Model model = given;
  return bind_model(model).write();
}

Value model_schema() {
  Model model;
  const Value name = schema::any_of({schema::one_word_of(model_names()), schema::path_of_model()});
  return schema::any_of(
      {name, schema::table_of(bind_model(model), "base", name, "The model that gives the defaults")});
}

Type<Precision> precision_among(Precision narrow, Precision wide) {
  constexpr std::array<std::string_view, 3> kNames{"fp8", "bf16", "fp32"};
  return choice<Precision>(
      {{std::string(kNames.at(index_of(narrow))), narrow}, {std::string(kNames.at(index_of(wide))), wide}});
}

Type<Recompute> recomputation() {
  const std::string description = R"(true, false or "selective")";
  const auto read = [=](const Value& value) {
    const std::string word = lower_case(trim(value.text));
    if (word == "selective") return Recompute::kSelective;
    if (word == "full") return Recompute::kFull;
    try {
      return boolean().read(value) ? Recompute::kFull : Recompute::kNone;
    } catch (const InputError&) {
      reject(value, description);
    }
  };
  const auto write = [](const Recompute& recompute) {
    return recompute == Recompute::kSelective ? Value("selective") : Value(recompute == Recompute::kFull);
  };
  return {
      description, read, write, [] {
        return schema::any_of({schema::of_kinds({"boolean"}), schema::one_word_of({"selective", "full"})});
      }};
}

Type<workload::RankOrder> rank_order() {
  constexpr std::array<std::string_view, 3> kNames{"tp", "dp", "pp"};
  const auto name = [&](Axis axis) { return kNames.at(index_of(axis)); };
  std::vector<std::pair<std::string, workload::RankOrder>> options;
  workload::RankOrder order{Axis::kTensor, Axis::kData, Axis::kPipeline};
  do {
    options.emplace_back(fmt::format("{}-{}-{}", name(order[0]), name(order[1]), name(order[2])), order);
  } while (std::ranges::next_permutation(order).found);
  return choice(options);
}

void declare_pipeline(Settings& settings, TrainingWork& work) {
  using workload::PipelineSchedule;
  settings
      .add("schedule", work.schedule,
           choice<PipelineSchedule>({{"1f1b", PipelineSchedule::kOneForwardOneBackward},
                                     {"interleaved", PipelineSchedule::kInterleaved},
                                     {"zero-bubble", PipelineSchedule::kZeroBubble},
                                     {"dualpipe", PipelineSchedule::kDualPipe}}),
           "The order of a [pipeline's](training.md#pipelines) passes")
      .otherwise("`interleaved` with `virtual_stages`, or `1f1b`");
  settings.add("virtual_stages", work.virtual_stages, whole(1, kMaxLayers),
               "The stages that each GPU of an interleaved pipeline holds");
  settings
      .add("stage_layers", work.stage_layers, list_of(whole(0, kMaxLayers), 0, kMaxLayers + 2),
           "The layers of each of the `pp` x `virtual_stages` stages, from the first")
      .otherwise("as even as can be, with fewer at the ends");
  settings.add("scatter_gather", work.scatter_gather, boolean(),
               "Each GPU sends only its share of a pipeline message, and the next stage gathers it");
}

void declare_layer_traffic(Settings& settings, TrainingWork& work) {
  using workload::ContextExchange;
  settings
      .add("sequence_parallel", work.sequence_parallel, boolean(),
           "Between blocks, each GPU of a tensor group keeps only its share of the tokens")
      .otherwise("as `tp_overlap`");
  settings.add("tp_overlap", work.tp_overlap, boolean(),
               "Tensor-parallel traffic runs beside the matrix products");
  settings.add("cp_exchange", work.cp_exchange,
               choice<ContextExchange>(
                   {{"ring", ContextExchange::kRing}, {"all-gather", ContextExchange::kAllGather}}),
               "Keys and values go round a ring beside attention, or are gathered before it");
  settings
      .add("ep_overlap", work.ep_overlap, boolean(),
           "A forward and a backward pass take turns, each computing while the other's tokens travel")
      .otherwise("with `dualpipe`");
  settings.add("expert_skew", work.expert_skew, real(0, 8),
               "The exponent of the experts' Zipf popularity; 0 is even");
}

void declare_data_parallelism(Settings& settings, TrainingWork& work) {
  settings.add("zero1", work.zero1, boolean(), "The distributed optimiser: the replicas share out its state");
  settings.add("zero2", work.zero2, boolean(), "They share out the gradients too");
  settings.add("zero3", work.zero3, boolean(),
               "They share out the weights too, and gather them for each pass");
  settings
      .add("shard_gpus", work.shard_gpus, whole(1, topology::kMaxGpus),
           "The replicas that share out one copy of the state")
      .otherwise("all");
  settings
      .add("bucket_parameters", work.bucket_parameters, whole(1, 4'000'000'000),
           "A GPU reduces its gradients in runs of layers with at least so many parameters")
      .otherwise("[as the framework does](training.md#data-parallelism)");
  settings.add("overlap", work.overlap, boolean(), "Data-parallel traffic runs beside compute");
  settings.add("gradient_precision", work.gradient_precision,
               precision_among(Precision::kBf16, Precision::kFp32),
               "In which gradients are kept and reduced");
}

void declare_computation(Settings& settings, TrainingWork& work) {
  settings.add("gpu_tflops", work.gpu_tflops, real(0.001, 1e9), "What a GPU achieves while it computes")
      .otherwise("[from the GPU's kernels](training.md#compute), or 400 without `cluster.gpu`");
  settings.add("precision", work.precision, precision_among(Precision::kFp8, Precision::kBf16),
               "Of the matrix products in a layer");
  settings.add("recompute", work.recompute, recomputation(),
               "The backward pass runs each layer forward again, or only its attention");
  settings.add("flash_attention", work.flash_attention, boolean(), "Attention is one fused kernel")
      .otherwise("true, except for a `gpt` model on Ampere");
  settings.add("jitter", work.jitter, fraction(),
               "Each pass of each GPU is longer by a random share, exponential with this mean");
}

void declare_checkpoints(Settings& settings, workload::Checkpoints& checkpoints) {
  settings.add("checkpoint.every", checkpoints.every, whole(1, kMaxIterations),
               "Steps from one [checkpoint](shared-fabric.md#storage-nodes-and-checkpoints) to the next");
  settings
      .add("checkpoint.blocking", checkpoints.blocking, boolean(),
           "The GPUs wait until it is written, or else train on meanwhile")
      .otherwise("`true`");
  settings
      .add("checkpoint.size", checkpoints.size, size(Bytes(1), Bytes::gib(1 << 20)),
           "Of a checkpoint, over all GPUs")
      .otherwise("14 bytes for each parameter");
  settings.add("checkpoint.class", checkpoints.class_name, text("a class's name"), "The class of its traffic")
      .otherwise("the job's");
}

}  // namespace

Settings bind_model(Model& model) {
  using workload::Dispatch;
  using workload::ModelStyle;
  Settings settings("model");
  settings.mention("base");
  settings.add("style", model.style,
               choice<ModelStyle>({{"gpt", ModelStyle::kGpt}, {"llama", ModelStyle::kLlama}}),
               "`gpt` has biases, learned positions and one embedding; `llama` has a gated feed-forward "
               "network and two embeddings");
  settings.add("layers", model.layers, whole(1, kMaxLayers), "Transformer layers")
      .otherwise("required without a `base`");
  settings.add("hidden", model.hidden, whole(1, kMaxHidden), "The hidden size")
      .otherwise("required without a `base`");
  settings.add("vocabulary", model.vocabulary, whole(1, kMaxWidth), "Rows of the embedding");
  settings.add("sequence", model.sequence, whole(1, kMaxSequence),
               "Tokens in a sample, unless the job says otherwise");
  settings.add("heads", model.heads, whole(1, kMaxHidden),
               "Attention heads; they matter only with `kv_heads`, or without flash attention");
  settings.add("kv_heads", model.kv_heads, whole(1, kMaxHidden), "Key and value heads").otherwise("`heads`");
  settings
      .add("attention_parameters", model.attention_parameters, whole(1, 4'000'000'000),
           "Attention weights in a layer, for latent attention")
      .otherwise("from `hidden` and the heads");
  settings
      .add("attention_width", model.attention_width, whole(1, kMaxWidth),
           "The heads times the widths of a key and a value together")
      .otherwise("twice `hidden`");
  settings
      .add("kv_cache_width", model.kv_cache_width, whole(1, kMaxWidth),
           "The values that inference keeps for a token in each layer")
      .otherwise("the keys and values of all `kv_heads`");
  settings.add("ffn", model.ffn, whole(1, kMaxWidth), "The width of a dense feed-forward network")
      .otherwise("4 x `hidden`");
  settings
      .add("tied_embeddings", model.tied_embeddings, boolean(),
           "Both ends of the model have the same weights")
      .otherwise("in the style `gpt`");
  settings.add("experts", model.experts, whole(0, kMaxExperts), "Routed experts in a layer");
  settings.add("top_k", model.top_k, whole(1, kMaxChosenExperts), "Routed experts that a token visits");
  settings.add("shared_experts", model.shared_experts, whole(0, kMaxChosenExperts),
               "Experts that every token visits, on its own GPU");
  settings.add("expert_ffn", model.expert_ffn, whole(1, kMaxWidth), "The width of an expert")
      .otherwise("`ffn`");
  settings.add("dense_layers", model.dense_layers, whole(0, kMaxLayers),
               "Layers at the start that have no experts");
  settings.add("expert_groups", model.expert_groups, whole(1, kMaxExperts),
               "Equal groups of neighbouring experts");
  settings
      .add("top_groups", model.top_groups, whole(1, kMaxExperts), "The groups from which a token may pick")
      .otherwise("all");
  settings.add("dispatch", model.dispatch,
               choice<Dispatch>({{"per-expert", Dispatch::kPerExpert}, {"per-server", Dispatch::kPerServer}}),
               "A token is sent once for each of its experts, or once to each of their servers");
  settings.add("dispatch_precision", model.dispatch_precision,
               precision_among(Precision::kFp8, Precision::kBf16),
               "In which tokens go to their experts. They come back in `bf16`");
  return settings;
}

Type<CollectiveKind> collective_kind() {
  std::vector<std::pair<std::string, CollectiveKind>> options;
  for (std::uint8_t kind = 0; kind <= index_of(CollectiveKind::kReduce); ++kind) {
    options.emplace_back(name_of(CollectiveKind{kind}), CollectiveKind{kind});
  }
  return choice(options);
}

void declare_tuning(Settings& settings, workload::Tuning& tuning) {
  std::vector<std::pair<std::string, Algorithm>> algorithms;
  algorithms.reserve(index_of(Algorithm::kDirect));
  for (std::uint8_t each = 0; each < index_of(Algorithm::kDirect); ++each)
    algorithms.emplace_back(name_of(Algorithm{each}), Algorithm{each});
  settings.add("algorithm", tuning.algorithm, choice(algorithms),
               "Overrules the library's choice, for the collectives that it can run");
  settings.add("pxn", tuning.pxn, boolean(),
               "An all-to-all moves data to the target's rail before it leaves its server");
  settings
      .add("channels_per_nic", tuning.channels_per_nic, whole(1, 64),
           "Rings or trees for each NIC of a server, up to 64 in all")
      .otherwise("the library's choice, which for `ideal` is 2");
  settings
      .add("launch_delay", tuning.launch_delay, duration(Time(), kMaxDelay),
           "From the call of a collective to its first message")
      .otherwise("`library.launch_delay`, or 8.4 us with the ideal library");
}

void declare_collective(Settings& settings, workload::CollectiveWork& work) {
  settings.add("collective", work.collective.kind, collective_kind(), "One collective on all the job's GPUs")
      .required();
  settings.add("size", work.collective.size, size(), "Its size, as nccl-tests counts it").required();
  settings.add("iterations", work.iterations, whole(1, kMaxIterations), "How often it runs, back to back");
  settings
      .add("sweep_from", work.sweep_from, size(Bytes(1)),
           "Also runs at sizes from this up to `size`, and prints them as nccl-tests does")
      .otherwise("no sweep");
  settings.add("sweep_factor", work.sweep_factor, whole(2, 1024), "From one size of the sweep to the next");
  settings
      .add("shares", work.shares, list_of(real(1e-6, 1e6), 0, 65536),
           "An uneven all-to-all: what the ranks get of every buffer, in proportion and in turn")
      .otherwise("equal parts");
  declare_tuning(settings, work.tuning);
}

Type<Model> model_type() {
  return {either(model_names()) + ", the path of a Hugging Face `config.json`, or a table of dimensions",
          read_model, write_model, model_schema};
}

void declare_training(Settings& settings, workload::TrainingWork& work) {
  const Type<std::uint32_t> degree = whole(1, topology::kMaxGpus);
  settings.add("model", work.model, model_type(), "Training steps of this model").required();
  settings.add("tp", work.tp, degree, "GPUs that share each layer");
  settings.add("cp", work.cp, degree, "Tensor groups that share each sequence");
  settings.add("pp", work.pp, degree,
               "GPUs along a pipeline. The job's GPUs form data-parallel replicas of `tp` x `cp` x `pp`");
  settings.add("ep", work.ep, degree, "Tensor groups that share out the experts");
  settings.add("rank_order", work.rank_order, rank_order(),
               "From the kind of parallelism whose ranks are neighbours. `cp` follows `tp`");
  settings.add("global_batch", work.global_batch, whole(1, 4'000'000'000), "Samples in a step")
      .otherwise("`pp` micro-batches for each replica, or twice that with `dualpipe`");
  settings.add("micro_batch", work.micro_batch, whole(1, kMaxMicroBatch),
               "Samples in one pass through a stage");
  settings.add("sequence", work.sequence, whole(1, kMaxSequence), "Tokens in a sample")
      .otherwise("the model's");
  declare_pipeline(settings, work);
  declare_layer_traffic(settings, work);
  declare_data_parallelism(settings, work);
  declare_computation(settings, work);
  settings.add("iterations", work.iterations, whole(1, kMaxIterations), "Steps to simulate");
  settings.add("tokens", work.tokens, real(1, 1e18), "Tokens in the whole training, for `days_to_train`");
  declare_checkpoints(settings, work.checkpoints);
  declare_tuning(settings, work.tuning);
}

}  // namespace weft::formats
