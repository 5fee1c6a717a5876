// The processes that share one run, as an MPI communicator holds them. All of them make the same calls in the
// same order.
#pragma once

#include <span>
#include <vector>

#include "core/archive.h"

namespace weft::engine {

class Team {
 public:
  Team() = default;
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  virtual ~Team() = default;

  // A team of one.
  static Team& alone();

  virtual unsigned size() const = 0;
  // This process's number, from 0.
  virtual unsigned member() const = 0;
  // Gives each process its part of `outgoing`, and returns what each has given to this one.
  virtual std::vector<Buffer> exchange(std::span<const std::span<const std::byte>> outgoing) = 0;

  // What every process gives, end to end in their order.
  Buffer join(Buffer mine);

  template <class T>
  std::vector<T> gather_all(std::vector<T> mine) {
    if (size() == 1) return mine;
    Packer packer;
    for (const T& value : std::exchange(mine, {})) packer(value);
    const Buffer all = join(packer.take());
    for (Unpacker unpacker(all); !unpacker.done();) mine.push_back(unpacker.next<T>());
    return mine;
  }

  template <class T>
  std::vector<T> gather(const T& mine) {
    return gather_all(std::vector<T>{mine});
  }
};

}  // namespace weft::engine
