// The processes that mpirun or srun has started, as a team.
#pragma once

#include <exception>
#include <memory>
#include <string>

#include "sim/engine/team.h"

namespace weft::mpi {

// How a process ended.
struct Ending {
  int status = 0;
  std::string message;
};

// Another process has ended before this one, which should call World::end() and nothing else.
struct PeerEnded : std::exception {};

class World : public engine::Team {
 public:
  // Null unless a launcher has started several processes. Without MPI in the build, that is an InputError.
  static std::unique_ptr<World> join_if_launched();
  static bool available();

  // Every process calls this last, at whatever point it has got to, and the others learn so in their next
  // exchange. All get the same answer: the ending of the lowest that failed, or else of the first.
  virtual Ending end(const Ending& mine) = 0;
};

// This process's number among those that a launcher started, or 0.
unsigned launched_rank();

}  // namespace weft::mpi
