// A flow-size CDF: a size and a cumulative probability on each line, as traffic generators and spreadsheets
// write them.
#pragma once

#include "formats/text_file.h"
#include "workload/size_cdf.h"

namespace weft::formats {

bool looks_like_size_cdf(const TextFile& file);

workload::SizeCdf read_size_cdf(const TextFile& file, Warnings& warnings);

}  // namespace weft::formats
