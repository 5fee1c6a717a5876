// What holds for the whole process: its place among others, and the signals that ask it to stop.
#pragma once

#include <atomic>
#include <csignal>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "app/cli/memory.h"
#include "sim/engine/team.h"

namespace weft::cli {

// The processes that a launcher has started together, or this one alone.
engine::Team& team();
// Only the leader prints, and writes results.
inline bool leads() { return team().member() == 0; }
void join(engine::Team& others, std::span<const char* const> arguments);

// Throws an InputError unless all the processes have the same arguments, and the same text in these files.
// Otherwise each would simulate its part of another network.
void require_agreement(std::vector<std::string> files, const std::optional<std::string>& scenario);

// What each process may use: `limit`, or else the least share that any has of its machine's memory.
MemoryRoom memory_room(std::optional<Bytes> limit);

// Makes a closed standard stream and a limit on the size of files into errors of writing.
void guard_outputs();

// While one lives, a first SIGINT or SIGTERM only raises its flag. A second ends the process as usual.
class InterruptCatcher {
 public:
  InterruptCatcher();
  InterruptCatcher(const InterruptCatcher&) = delete;
  InterruptCatcher& operator=(const InterruptCatcher&) = delete;
  ~InterruptCatcher();

  static const std::atomic<bool>& flag();

 private:
  struct sigaction before_interrupt_{};
  struct sigaction before_termination_{};
};

}  // namespace weft::cli
