#include "cli/process.h"

#include <fcntl.h>
#include <unistd.h>

namespace weft::cli {
namespace {

engine::Team* joined = nullptr;
std::atomic<bool> interrupted = false;

void catch_once(int number, struct sigaction& before) {
  struct sigaction action{};
  action.sa_handler = [](int /*number*/) { interrupted = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  sigaction(number, &action, &before);
}

}  // namespace

engine::Team& team() { return joined != nullptr ? *joined : engine::Team::alone(); }

void join(engine::Team& others) {
  joined = &others;
  if (leads()) return;
  const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
  dup2(nowhere, STDOUT_FILENO);
  dup2(nowhere, STDERR_FILENO);
  close(nowhere);
}

InterruptCatcher::InterruptCatcher() {
  catch_once(SIGINT, before_interrupt_);
  catch_once(SIGTERM, before_termination_);
}

InterruptCatcher::~InterruptCatcher() {
  sigaction(SIGINT, &before_interrupt_, nullptr);
  sigaction(SIGTERM, &before_termination_, nullptr);
}

const std::atomic<bool>& InterruptCatcher::flag() { return interrupted; }

}  // namespace weft::cli
