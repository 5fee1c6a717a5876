#include "workload/ranks/benchmark.h"

#include <algorithm>

#include "workload/ranks/rank_program.h"

namespace weft::workload {

Operation operation_at(const Communicator& communicator, Rank rank, const Collective& collective,
                       bool is_eager) {
  if (!communicator.is_pair()) return {.work = Call{communicator.group, collective}};
  if (rank == communicator.from) return {.work = Send{communicator.to, collective.size, 0, is_eager}};
  return {.work = Receive{communicator.from}};
}

BenchmarkJob::BenchmarkJob(const Layout& layout, std::vector<Benchmark> benchmarks)
    : layout_(layout), benchmarks_(std::move(benchmarks)) {
  for (std::size_t index = 0; index < benchmarks_.size(); ++index) {
    const Benchmark& benchmark = benchmarks_[index];
    const std::vector<Rank> ranks = layout.ranks_of(benchmark.communicator);
    for (Member member = 0; member < ranks.size(); ++member) {
      participants_.push_back({layout.gpu_of(ranks[member]), ranks[member], index, member});
    }
    progress_.emplace_back(ranks.size());
  }
  std::ranges::stable_sort(participants_, {}, &Participant::gpu);
  for (const Participant& participant : participants_) {
    if (gpus_.empty() || gpus_.back() != participant.gpu) gpus_.push_back(participant.gpu);
  }
}

std::unique_ptr<Program> BenchmarkJob::make_program(std::span<const GpuId> gpus) const {
  auto program = std::make_unique<RankProgram>(layout_);
  for (const GpuId gpu : gpus) {
    for (const Participant& participant :
         std::ranges::equal_range(participants_, gpu, {}, &Participant::gpu)) {
      program->add(participant.rank, script(participant, program->proxy()),
                   benchmarks_[participant.benchmark].communicator);
    }
  }
  return program;
}

// A script is resumed at the moment when its last batch ends, so it can read the clock before and after each.
Script BenchmarkJob::script(Participant participant, const Proxy& clock) const {
  const Benchmark& benchmark = benchmarks_[participant.benchmark];
  Progress& progress = progress_[participant.benchmark];
  const bool sends = benchmark.communicator.is_pair() && participant.rank == benchmark.communicator.from;
  std::vector<Operation> pause(1);
  std::vector<Operation> work(1);
  work.front() = operation_at(benchmark.communicator, participant.rank, benchmark.warm_up);
  for (std::uint32_t iteration = 0; iteration < benchmark.warm_up_iterations; ++iteration) co_yield work;
  work.front() = operation_at(benchmark.communicator, participant.rank, benchmark.collective);
  for (std::uint32_t iteration = 0; iteration < benchmark.iterations; ++iteration) {
    pause.front().work =
        Compute{iteration == 0 ? std::max(benchmark.start - clock.now(), Time()) : benchmark.gap, false};
    co_yield pause;
    const Time start = clock.now();
    co_yield work;
    // A message is timed at its receiver, which does not wait for the acknowledgement.
    progress[participant.member].push_back({start, sends ? start : clock.now(), 1});
  }
}

std::vector<Iteration> BenchmarkJob::iterations(std::size_t benchmark) const {
  std::vector<Iteration> result(benchmarks_[benchmark].iterations);
  for (const std::vector<Iteration>& own : progress_[benchmark]) {
    for (std::size_t iteration = 0; iteration < own.size(); ++iteration)
      result[iteration].add(own[iteration]);
  }
  return result;
}

}  // namespace weft::workload
