// A training step as a table of layers that every rank runs alike, as SimAI's workloads describe it.
//
// Ranks are numbered tensor-parallel first, then data-parallel, then by pipeline stage.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "workload/traces/trace.h"

namespace weft::workload {

enum class LayerGroup : std::uint8_t {
  kTensor,
  kData,
  kExpert,      // the same position in `expert` consecutive tensor groups
  kExpertData,  // the same position in every `expert`-th tensor group
  kStage,       // all ranks of a pipeline stage
};

// Compute, and then a collective unless its size is zero.
struct LayerPass {
  Time compute;
  Collective collective;
  LayerGroup group = LayerGroup::kTensor;
};

struct Layer {
  std::string name;
  LayerPass forward;
  LayerPass input_gradient;
  LayerPass weight_gradient;  // nothing waits for its collective but the end of the step
  Time update;                // after each collective
  // Before its backward pass, the forward passes from this layer up to it are done again.
  std::optional<std::uint32_t> recomputes_from;
};

struct LayerTable {
  std::optional<std::uint32_t> gpus;
  std::optional<std::uint32_t> tensor = 1;  // empty for all the GPUs of a stage
  bool tensor_is_first_dimension = false;   // of the replay, in place of that
  std::uint32_t expert = 1;
  std::uint32_t stages = 1;
  std::uint32_t micro_batches = 1;  // the layers are already repeated for each
  Bytes pipeline_message;
  bool forward_only = false;
  // DLRM: the first layer's exchange of embeddings runs beside the layers up to this one, both ways.
  std::optional<std::uint32_t> last_bottom_layer;
  std::vector<Layer> layers;
};

std::shared_ptr<const Trace> make_trace(LayerTable table);

}  // namespace weft::workload
