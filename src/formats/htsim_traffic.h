// htsim's connection matrix (.cm): flows, the triggers that chain them, and links that are down from the
// start.
#pragma once

#include "formats/input_file.h"
#include "formats/text_file.h"

namespace weft::formats {

bool looks_like_htsim_traffic(const TextFile& file);

Traffic read_htsim_traffic(const TextFile& file, Warnings& warnings);

}  // namespace weft::formats
