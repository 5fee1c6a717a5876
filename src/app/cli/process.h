// What holds for the whole process: its place among others, and the signals that ask it to stop.
#pragma once

#include <csignal>
#include <span>

#include "app/facade/facade.h"
#include "sim/engine/team.h"

namespace weft::cli {

// Makes this process one of the ranks that a launcher has started together. Only rank 0 leads: the others'
// standard output and standard error are discarded.
void join(engine::Team& others, std::span<const char* const> arguments);
bool leads();

// This process as the facade's caller: its team, its arguments, its interrupt flag, and warnings printed.
facade::Caller this_process();

// Makes a closed standard stream and a limit on the size of files into errors of writing.
void guard_outputs();

// While one of these lives, a first SIGINT or SIGTERM only sets the interrupt flag. A second ends the process
// as usual.
class InterruptCatcher {
 public:
  InterruptCatcher();
  InterruptCatcher(const InterruptCatcher&) = delete;
  InterruptCatcher& operator=(const InterruptCatcher&) = delete;
  ~InterruptCatcher();

 private:
  struct sigaction before_interrupt_{};
  struct sigaction before_termination_{};
};

}  // namespace weft::cli
