// Chakra execution traces.
#pragma once

#include <vector>

#include "app/formats/text/warnings.h"
#include "app/formats/traces/rank_files.h"
#include "workload/traces/recording.h"

namespace weft::formats {

enum class ChakraEncoding : std::uint8_t { kProtobuf, kJson };

// `files` has one for each rank, and at least one.
workload::Recording read_chakra(std::vector<RankFile> files, ChakraEncoding encoding, Warnings& warnings);

}  // namespace weft::formats
