// SimAI's workloads in text, as AICB writes them.
#pragma once

#include "formats/text_file.h"
#include "workload/trace/layer_table.h"

namespace weft::formats {

struct SimaiWorkload {
  workload::LayerTable table;
  bool is_sweep = false;  // the policy MICRO: only the weight-gradient collectives count, each by itself
};

bool looks_like_simai(const TextFile& file);
SimaiWorkload read_simai(const TextFile& file, Warnings& warnings);

}  // namespace weft::formats
