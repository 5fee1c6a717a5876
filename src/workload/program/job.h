// A job, and the programs that carry it out on the hosts.
//
// A Job describes the work and never changes. Each group of hosts runs its own Program for it, which sees
// only what happens on those hosts; whatever else it needs to know must reach it as a transfer.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "core/archive.h"
#include "core/error.h"
#include "core/ids.h"
#include "core/units.h"
#include "workload/program/rank_timeline.h"

namespace weft::workload {

// The limit on the payload of one job, and on that of all jobs together.
inline constexpr Bytes kMostPayload = Bytes::gib(1 << 30);

class Layout;

// A position in Job::connections().
enum class JobConnection : std::uint32_t {};

struct Endpoints {
  GpuId source{};
  GpuId destination{};
  // The transfer takes the scale-up network and not the NICs. Both ends must be in one scale-up domain, and
  // they get one program.
  bool scale_up = false;
};

// A program's own name for a transfer or a timer. A transfer's tag travels as its immediate.
using Tag = std::uint32_t;

// What a program can do. Nothing calls back into the program before these return.
class Host {
 public:
  virtual Time now() const = 0;
  // Transfers on one connection complete in order, at both ends.
  virtual void send(JobConnection connection, Bytes size, Tag tag) = 0;
  virtual void wake_at(Time time, Tag tag) = 0;
  // Payload that the program has itself moved between two of its GPUs.
  virtual void count_delivered(Bytes size) = 0;
  // A training job hands a GPU's checkpoint to the job that writes them. When that one reports it written,
  // the first is woken with the tag. Only hosts with NICs run both.
  virtual void write_checkpoint(GpuId /*gpu*/, Tag /*when_written*/) {
    fail_invariant("this host writes no checkpoints");
  }
  virtual void checkpoint_written(Tag /*tag*/) {}

 protected:
  ~Host() = default;
};

// Something that a program is about to be told of: a timer, or the end of a transfer.
struct Upcoming {
  std::variant<Tag, JobConnection> what;
  // Set by the program, if it will then send.
  std::optional<JobConnection> will_send_on;
};

class Program {
 public:
  Program() = default;
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  virtual ~Program() = default;

  // At the job's start.
  virtual void start(Host& host) = 0;
  virtual void on_wake(Host& host, Tag tag) = 0;
  // The sender has the acknowledgement of the last byte.
  virtual void on_sent(Host& host, JobConnection connection, Tag tag) = 0;
  // The receiver has every byte.
  virtual void on_received(Host& host, JobConnection connection, Tag tag) = 0;
  virtual void on_checkpoint(Host& /*host*/, GpuId /*gpu*/, Tag /*when_written*/) {}

  // With many connections little of the state is in cache. The stages, from 0, each read what the one before
  // has fetched, so that the misses of all the events overlap.
  static constexpr int kPrefetchStages = 4;
  virtual void prefetch(Upcoming& /*event*/, int /*stage*/) const {}

  // Packs what the program has seen, for Job::outcome().
  virtual void report(Packer& packer) const = 0;
};

struct Transfer {
  Endpoints ends;
  Bytes size;
  std::optional<Time> start;
  std::optional<Time> received;
  std::optional<Time> end;
};

struct JobOutcome {
  std::optional<Time> end;  // empty unless all of the job is done
  std::vector<Transfer> transfers;
  std::optional<GpuTime> gpu_time;    // the mean over its ranks, if it has any and is done
  std::string hang_reason;            // why it cannot end, if the network is not to blame
  std::vector<Time> compute_by_rank;  // if it is done
  std::vector<RankTimeline> timelines;
};

class Job {
 public:
  Job() = default;
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  virtual ~Job() = default;

  // The GPUs that have a part in it, in rising order.
  virtual const std::vector<GpuId>& gpus() const = 0;
  // Every connection that it may use. The NICs make one only when it is used.
  virtual const std::vector<Endpoints>& connections() const = 0;
  // Pairs of GPUs that affect each other with no delay, and so must have one program.
  virtual std::vector<Endpoints> joined_gpus() const = 0;

  // The payload and the number of all its transfers.
  virtual Bytes payload() const = 0;
  virtual std::uint64_t transfers() const = 0;
  // The part of the payload that takes the scale-up network.
  virtual Bytes scale_up_payload() const { return {}; }
  // The most that it can have posted on a connection and not yet seen arrive, if it runs so many times.
  virtual Bytes most_under_way(JobConnection /*connection*/, std::uint32_t /*times*/) const {
    return payload();
  }
  // No network with these NICs can do the job in less.
  virtual Time ideal_time() const = 0;
  // Null unless the job is made of ranks that follow scripts.
  virtual const Layout* layout() const { return nullptr; }

  // `gpus` are those of the job's GPUs that one group of hosts holds, in rising order.
  virtual std::unique_ptr<Program> make_program(std::span<const GpuId> gpus) const = 0;
  // From the reports of all its programs, in any order.
  virtual JobOutcome outcome(Unpacker reports) const = 0;
};

}  // namespace weft::workload
