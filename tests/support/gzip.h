// For tests of compressed input.
#pragma once

#include <zlib.h>

#include "support/scratch_folder.h"

namespace weft::test {

inline std::string gzipped(std::string_view content) {
  const ScratchFolder folder;
  gzFile file = gzopen(folder.path("packed").c_str(), "wb");
  gzwrite(file, content.data(), static_cast<unsigned>(content.size()));
  gzclose(file);
  return folder.read("packed");
}

}  // namespace weft::test
