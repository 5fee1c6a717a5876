// Chakra execution traces.
#pragma once

#include <string>
#include <string_view>

#include "formats/text_file.h"
#include "workload/trace/recording.h"

namespace weft::formats {

// `bytes` are those of `path`, which is any one rank's file or a tar archive of them all.
workload::Recording read_chakra(const std::string& path, std::string_view bytes, Warnings& warnings);

}  // namespace weft::formats
