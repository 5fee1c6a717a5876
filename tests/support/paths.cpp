#include "support/paths.h"

namespace weft::test {

std::string source_path(const std::string& relative) { return WEFT_SOURCE_DIR "/" + relative; }
std::string program_path() { return WEFT_PROGRAM; }
std::string library_folder() { return WEFT_LIBRARY_DIR; }

}  // namespace weft::test
