#include "app/cli/process.h"

#include <fcntl.h>
#include <unistd.h>

#include "app/cli/messages.h"

namespace weft::cli {
namespace {

engine::Team* joined_team = nullptr;
std::string joined_arguments;
std::atomic<bool> interrupted = false;

void catch_once(int number, struct sigaction& before) {
  struct sigaction action{};
  action.sa_handler = [](int /*number*/) { interrupted = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  sigaction(number, &action, &before);
}

}  // namespace

bool leads() { return joined_team == nullptr || joined_team->member() == 0; }

void join(engine::Team& others, std::span<const char* const> arguments) {
  joined_team = &others;
  for (const char* argument : arguments) joined_arguments.append(argument).push_back('\0');
  if (leads()) return;
  const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
  dup2(nowhere, STDOUT_FILENO);
  dup2(nowhere, STDERR_FILENO);
  close(nowhere);
}

facade::Caller this_process() {
  return {.team = joined_team != nullptr ? joined_team : &engine::Team::alone(),
          .arguments = joined_arguments,
          .interrupt = &interrupted,
          .on_warnings = print_warnings};
}

void guard_outputs() {
  // Otherwise the next file opened would take the stream's number, and the text meant for it.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
  // The signal is caught and not ignored, because the lab's commands would inherit an ignored signal.
  std::signal(SIGXFSZ, [](int /*number*/) {});
}

InterruptCatcher::InterruptCatcher() {
  catch_once(SIGINT, before_interrupt_);
  catch_once(SIGTERM, before_termination_);
}

InterruptCatcher::~InterruptCatcher() {
  sigaction(SIGINT, &before_interrupt_, nullptr);
  sigaction(SIGTERM, &before_termination_, nullptr);
}

}  // namespace weft::cli
