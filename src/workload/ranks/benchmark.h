// Benchmarks of a job's operations. As in nccl-tests, each repeats one collective or message and times the
// iterations, but it does so on the job's own connections. Sampled runs are made of these.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "workload/program/job.h"
#include "workload/ranks/proxy.h"

namespace weft::workload {

// One rank's part in a collective or a message.
Operation operation_at(const Communicator& communicator, Rank rank, const Collective& collective,
                       bool is_eager = false);

struct Benchmark {
  Communicator communicator;
  Collective collective;  // of a send, only the size counts: the job's own, or a power of two
  std::uint32_t iterations = 1;
  Time start;
  Time gap;  // between iterations
  // Untimed iterations that come first, from which the transport learns the state of its paths.
  Collective warm_up;
  std::uint32_t warm_up_iterations = 0;
};

// One iteration, timed from the last member's start to the last member's end.
struct Iteration {
  Time start;
  Time end;
  std::uint32_t members_ended = 0;

  void add(const Iteration& others) {
    start = std::max(start, others.start);
    end = std::max(end, others.end);
    members_ended += others.members_ended;
  }
};

// A job that does nothing but its benchmarks, each on a different communicator.
class BenchmarkJob final : public Job {
 public:
  // `layout` must outlive this object.
  BenchmarkJob(const Layout& layout, std::vector<Benchmark> benchmarks);

  // A benchmark's iterations, as far as the members in this process have got. Only while the run is paused.
  std::vector<Iteration> iterations(std::size_t benchmark) const;

  const std::vector<GpuId>& gpus() const override { return gpus_; }
  std::unique_ptr<Program> make_program(std::span<const GpuId> gpus) const override;

  // The job uses the connections of the one that it replaces, and has no result but its iterations.
  const std::vector<Endpoints>& connections() const override { return no_connections_; }
  std::vector<Endpoints> joined_gpus() const override { return {}; }
  Bytes payload() const override { return {}; }
  std::uint64_t transfers() const override { return 0; }
  Time ideal_time() const override { return {}; }
  JobOutcome outcome(Unpacker /*reports*/) const override { return {}; }

 private:
  struct Participant {
    GpuId gpu{};
    Rank rank{};
    std::size_t benchmark = 0;
    Member member = 0;
  };
  using Progress = std::vector<std::vector<Iteration>>;  // by member, each written by its own thread alone

  Script script(Participant participant, const Proxy& clock) const;

  const Layout& layout_;
  std::vector<Benchmark> benchmarks_;
  std::vector<Participant> participants_;  // in order of GPU
  std::vector<GpuId> gpus_;
  std::vector<Endpoints> no_connections_;
  mutable std::vector<Progress> progress_;
};

}  // namespace weft::workload
