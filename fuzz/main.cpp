// libFuzzer's entry points: weft-fuzz --target=NAME [libFuzzer's options] [folders or files]
#include <fmt/core.h>

#include <cstdint>
#include <cstdlib>
#include <string>

#include "fuzz/targets.h"

namespace {

const weft::fuzz::Target* chosen = nullptr;

}  // namespace

// libFuzzer fixes these names, and leaves options that start with "--" to the program.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  std::string names;
  for (const weft::fuzz::Target& target : weft::fuzz::targets()) {
    names.append(" ").append(target.name);
    for (const char* argument : std::span(*arguments, static_cast<std::size_t>(*count))) {
      if (argument == fmt::format("--target={}", target.name)) chosen = &target;
    }
  }
  if (chosen != nullptr) return 0;
  fmt::print(stderr, "Give --target=NAME, with one of:{}\n", names);
  std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  chosen->accepts({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
