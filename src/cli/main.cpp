// Turns every way in which a command can end into a message and an exit status.
#include <cstdio>
#include <exception>
#include <new>
#include <stdexcept>

#include "cli/commands.h"
#include "cli/messages.h"

namespace {

using weft::cli::ExitStatus;
using weft::cli::print_error;

ExitStatus guarded(int count, const char* const* arguments) {
  try {
    const ExitStatus status = weft::cli::execute_command_line(count, arguments);
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return status;
    print_error("cannot write to standard output");
  } catch (const weft::InputError& error) {
    print_error(error.what());
    return ExitStatus::kBadInput;
  } catch (const std::bad_alloc&) {
    print_error("out of memory; `weft check` estimates what a scenario needs");
  } catch (const std::logic_error& error) {
    print_error(
        "this is a bug in Weft, so there is no result. Please report it with the input and this cause:");
    print_error(error.what());
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  return ExitStatus::kUnfinished;
}

}  // namespace

int main(int argc, char** argv) { return static_cast<int>(guarded(argc, argv)); }
