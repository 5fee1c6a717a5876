// Where the source and the build are. Only paths.cpp is compiled with these paths, so that ccache can reuse
// every test's object file in a clone at another place.
#pragma once

#include <string>

namespace weft::test {

// The absolute path of a file or folder of the source tree, such as "examples/lab.toml".
std::string source_path(const std::string& relative);

// The program `weft`.
std::string program_path();

// The folder of lib_mrc.so.
std::string library_folder();

}  // namespace weft::test
