// weft place
#include <fmt/core.h>

#include "app/cli/commands/commands.h"
#include "app/cli/process.h"

namespace weft::cli {

ExitStatus execute(const PlaceCommand& command) {
  const facade::PlaceReport placed = facade::place(command, this_process());
  fmt::print(stderr, "{}", placed.comparison);
  for (const std::string& server : placed.servers) fmt::print("{}\n", server);
  return ExitStatus::kDone;
}

}  // namespace weft::cli
