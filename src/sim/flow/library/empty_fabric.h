// Carries a program's transfers without packets or queues. A NIC divides its rate evenly among the
// connections that have something to send, and a path only delays what leaves it.
#pragma once

#include <queue>
#include <unordered_map>
#include <vector>

#include "core/containers/lockstep_queue.h"
#include "sim/flow/fabric/path_delay.h"
#include "sim/scenario/setup.h"
#include "workload/program/job.h"
#include "workload/ranks/layout.h"

namespace weft::flow {

class EmptyFabric final : public workload::Host {
 public:
  EmptyFabric(const sim::Setup& setup, const workload::Layout& layout)
      : setup_(setup), layout_(layout), find_path_(setup.topology->path_finder()) {}

  void run(workload::Program& program);

  Time now() const override { return now_; }
  void send(workload::JobConnection connection, Bytes size, workload::Tag tag) override;
  void wake_at(Time time, workload::Tag tag) override { events_.add(time, {Event::Kind::kWake, tag}); }
  void count_delivered(Bytes /*size*/) override {}

 private:
  struct Path;
  struct Piece {
    Time due;  // on its port's virtual clock
    std::uint64_t order = 0;
    Time taken_in;  // when the receiver's port can have had it
    Path* path = nullptr;
    workload::Tag tag = 0;
    Bytes size;

    bool operator<(const Piece& other) const {
      return due != other.due ? due > other.due : order > other.order;
    }
  };
  // The two directions of a NIC, or of a GPU's scale-up link. The virtual clock counts the sending time that
  // each busy connection has had.
  struct Port {
    Rate rate;  // of payload
    Time entry_free;
    Time virtual_now;
    Time updated;
    std::int64_t busy_connections = 0;
    std::uint32_t version = 0;
    std::priority_queue<Piece> leaving;
  };
  struct Path {
    workload::JobConnection connection{};
    Port* from = nullptr;
    Port* to = nullptr;
    PathDelay delay;
    std::vector<Time> due_by_qp;
    std::uint32_t turns = 0;
    Time last_due;
    Time last_arrival;
    std::uint32_t pieces = 0;  // that have not left
  };
  struct Event {
    enum class Kind : std::uint8_t { kWake, kLeft, kReceived, kSent };
    Kind kind{};
    std::uint32_t number = 0;  // a tag, or the version of the port that a piece leaves
    Path* path = nullptr;
  };

  Port& port_of(GpuId gpu, bool scale_up);
  Path& path_of(workload::JobConnection connection);
  void catch_up(Port& port) const;
  void plan_departure(Port& port);
  void depart(Port& port);
  void carry(const Piece& piece, Time left);

  const sim::Setup& setup_;
  const workload::Layout& layout_;
  topology::PathFinder find_path_;
  Time now_;
  std::uint64_t pieces_posted_ = 0;
  LockstepQueue<Event> events_;
  std::unordered_map<std::uint32_t, Port> ports_;
  std::unordered_map<workload::JobConnection, Path> paths_;
};

}  // namespace weft::flow
