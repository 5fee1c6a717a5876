// GOAL schedules in text, as LogGOPSim and ATLAHS write them.
#pragma once

#include "formats/text_file.h"
#include "workload/trace/recording.h"

namespace weft::formats {

bool looks_like_goal(const TextFile& file);
workload::Recording read_goal(const TextFile& file, Warnings& warnings);

}  // namespace weft::formats
