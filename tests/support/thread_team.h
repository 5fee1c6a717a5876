// A team whose members are threads, so that tests can split many runs without starting MPI for each.
#pragma once

#include <barrier>
#include <functional>
#include <vector>

#include "sim/engine/team.h"
#include "sim/engine/threads.h"

namespace weft::test {

class ThreadTeam final : public engine::Team {
 public:
  static void run(unsigned size, const std::function<void(engine::Team&)>& work) {
    Shared shared{std::barrier<>(size), std::vector(size, std::vector<Buffer>(size))};
    engine::run_on_threads(size, [&](unsigned member) {
      ThreadTeam team(shared, member);
      work(team);
    });
  }

  // The others must not wait for a member that has thrown.
  ~ThreadTeam() override { shared_.barrier.arrive_and_drop(); }

  unsigned size() const override { return static_cast<unsigned>(shared_.inboxes.size()); }
  unsigned member() const override { return member_; }

  std::vector<Buffer> exchange(std::span<const std::span<const std::byte>> outgoing) override {
    for (unsigned other = 0; other < size(); ++other) {
      shared_.inboxes[other][member_].assign(outgoing[other].begin(), outgoing[other].end());
    }
    shared_.barrier.arrive_and_wait();
    std::vector<Buffer> incoming = std::exchange(shared_.inboxes[member_], std::vector<Buffer>(size()));
    shared_.barrier.arrive_and_wait();
    return incoming;
  }

 private:
  struct Shared {
    std::barrier<> barrier;
    std::vector<std::vector<Buffer>> inboxes;
  };

  ThreadTeam(Shared& shared, unsigned member) : shared_(shared), member_(member) {}

  Shared& shared_;
  unsigned member_;
};

}  // namespace weft::test
