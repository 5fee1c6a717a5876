// Runs a prepared scenario.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "core/packet.h"
#include "network/fabric/ports/link.h"
#include "sim/engine/scheduler.h"
#include "sim/engine/team.h"
#include "sim/result/result.h"
#include "sim/run/watch.h"
#include "sim/scenario/setup.h"

namespace weft {
class Unit;
}

namespace weft::sim {

struct Progress {
  Time simulated;
  double share_delivered = 0;  // of all the jobs' payload
  bool is_of_samples = false;  // then the share is of their budget, and there is no simulated time
  double share_of_time_limit = 0;
};

// A packet as seen at one end of a link.
struct TappedPacket {
  NodeId from{};
  NodeId to{};
  PortIndex port = 0;  // of `from`
  Packet packet;  // its `arrival` is when it was seen: as it left the tapped node, or when all of it had come
};

// Records what a node sends and receives, on all its links or on those to one neighbour.
struct Tap {
  NodeId node{};
  std::optional<NodeId> neighbour;
  std::function<void(const TappedPacket&)> on_packet;  // in time order, on the caller's thread
};

// Makes a scheduler for the units, given the shortest delay between them.
using SchedulerMaker = std::function<std::unique_ptr<engine::Scheduler>(std::span<Unit* const>, Time)>;

// None of these changes what is measured.
struct RunOptions {
  std::optional<unsigned> threads;  // default: as many as help
  bool list_links = false;
  std::function<void(const Progress&)> on_progress;  // called several times a second, on the caller's thread
  std::optional<Tap> tap;
  std::vector<Watch> watches;
  // Every member of the team calls run() alike, simulates its share and gets the whole result.
  engine::Team* team = &engine::Team::alone();
  const std::atomic<bool>* interrupt = nullptr;  // once it is set, the run ends as Status::kInterrupted
  SchedulerMaker make_scheduler;                 // in place of the engine; it may use up to `threads` threads
};

// Of this process.
unsigned threads_for(const Setup& setup, const RunOptions& options);

Result run(const Setup& setup, const RunOptions& options = {});

// What is left of a run whose jobs keep their own records.
struct Sample {
  bool interrupted = false;
  Counters counters;
  std::vector<fabric::FaultLosses> fault_losses;  // by fault
};

// Runs until nothing can progress or `should_stop` returns true. That is called every few round trips, while
// no unit runs. The time limit is ignored.
Sample run_sample(const Setup& setup, const RunOptions& options, const std::function<bool()>& should_stop);

}  // namespace weft::sim
