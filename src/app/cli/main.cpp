// Turns every way in which a command can end, in any of its processes, into one message and an exit status.
#include <cstdio>
#include <exception>
#include <new>
#include <stdexcept>

#include "app/cli/commands/commands.h"
#include "app/cli/heap.h"
#include "app/cli/messages.h"
#include "app/cli/process.h"
#include "sim/mpi/world.h"

namespace weft::cli {
namespace {

constexpr const char* kOutputFailed = "cannot write to standard output";

mpi::Ending ending(ExitStatus status, std::string message = {}) {
  return {static_cast<int>(status), std::move(message)};
}

mpi::Ending guarded(std::unique_ptr<mpi::World>& world, int count, const char* const* arguments) {
  try {
    world = mpi::World::join_if_launched();
    if (world) join(*world, std::span(arguments, static_cast<std::size_t>(count)).subspan(1));
    const ExitStatus status = execute_command_line(count, arguments);
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return ending(status);
    return ending(ExitStatus::kUnfinished, kOutputFailed);
  } catch (const InputError& error) {
    return ending(ExitStatus::kBadInput, error.what());
  } catch (const std::bad_alloc&) {
    return ending(ExitStatus::kUnfinished, "out of memory; `weft check` estimates what a scenario needs");
  } catch (const std::logic_error& error) {
    return ending(ExitStatus::kUnfinished, std::string("this is a bug in Weft, so there is no result. Please "
                                                       "report it with the input and this cause: ") +
                                               error.what());
  } catch (const std::exception& error) {
    // fmt throws when it cannot print, and names no file.
    return ending(ExitStatus::kUnfinished, std::ferror(stdout) != 0 ? kOutputFailed : error.what());
  }
}

}  // namespace
}  // namespace weft::cli

int main(int argc, char** argv) {
  weft::cli::use_huge_pages_for_heap();
  weft::cli::guard_outputs();
  std::unique_ptr<weft::mpi::World> world;
  weft::mpi::Ending ending = weft::cli::guarded(world, argc, argv);
  if (world) ending = world->end(ending);
  // Where a launcher started a build without MPI, only the environment tells which process is the first.
  const bool silent = !weft::mpi::World::available() && weft::mpi::launched_rank() != 0;
  if (!ending.message.empty() && !silent) weft::cli::print_error(ending.message);
  return ending.status;
}
