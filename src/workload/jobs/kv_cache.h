// Inference with prefill and decode on different GPUs. Requests arrive at random, and for each the keys and
// values of its prompt go from a prefill instance to a decode instance, both drawn evenly.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/random.h"
#include "workload/flows/flow_set.h"
#include "workload/training/model.h"

namespace weft::workload {

// app/formats/settings/job_settings.cpp gives each one's meaning.
struct KvCacheWork {
  Model model;
  std::vector<std::uint32_t> prompt_tokens{4096};
  std::uint32_t tp = 1;
  std::optional<std::uint32_t> prefill_gpus;
  double requests_per_second = 0;
  Time duration;
};

// Each request is `tp` flows in a row, and the requests are in order of arrival. Throws a SettingError whose
// keys are those of a job.
FlowSet kv_cache_flows(const KvCacheWork& work, std::span<const GpuId> gpus, Random random);

}  // namespace weft::workload
