// The output of nccl-tests and rccl-tests, whole or as a pasted fragment.
#pragma once

#include <vector>

#include "formats/text_file.h"
#include "formats/traces/sweep.h"

namespace weft::formats {

bool looks_like_nccl_log(const TextFile& file);

// One for each table, with the out-of-place times. What a table does not state is inferred from its rows,
// where they leave no doubt.
std::vector<Sweep> read_nccl_log(const TextFile& file, Warnings& warnings);

}  // namespace weft::formats
