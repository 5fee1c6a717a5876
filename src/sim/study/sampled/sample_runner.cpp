#include "sim/study/sampled/sample_runner.h"

#include <bit>
#include <cmath>

#include "sim/flow/composer/composition.h"
#include "sim/flow/fabric/seconds.h"
#include "workload/jobs/workload.h"
#include "workload/library/schedule.h"
#include "workload/ranks/benchmark.h"

namespace weft::study {
namespace {

constexpr double kMostIterations = 1 << 14;
// A share that is nearly all is not worth the extrapolation.
constexpr double kNearlyAll = 0.7;

const workload::Layout& layout_of(const sim::Setup& setup, const flow::Site& site) {
  return *setup.workload->job(site.job).layout();
}

workload::Shortened shortened(const sim::Setup& setup, const flow::Site& site, double share) {
  const workload::Collective& whole = site.work.collective;
  const workload::Communicator& leader = site.communicators.front();
  const workload::Layout& layout = layout_of(setup, site);
  if (!leader.is_pair()) return shorten(whole, layout.group(leader.group), layout.tuning(), share);
  const Bytes size(
      static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(whole.size.scaled(share).count()))));
  return {{whole.kind, size}, ratio(size, whole.size)};
}

workload::Collective smallest(const sim::Setup& setup, const flow::Site& site) {
  const workload::Communicator& leader = site.communicators.front();
  const workload::Layout& layout = layout_of(setup, site);
  if (leader.is_pair()) return {site.work.collective.kind, Bytes::kib(1)};
  return smallest_like(site.work.collective, layout.group(leader.group), layout.tuning());
}

// The sample's operations as jobs, in place of the setup's own.
class Benchmarks {
 public:
  Benchmarks(const sim::Setup& setup, const Sample& sample, engine::Team& team)
      : setup_(setup), sample_(sample), team_(team), jobs_(setup.workload->job_count()) {
    std::vector<std::vector<workload::Benchmark>> by_job(jobs_.size());
    for (const Sample::Entry& entry : sample.entries) {
      std::vector<workload::Benchmark>& own = by_job[index_of(entry.site.job)];
      firsts_.push_back(own.size());
      for (const workload::Communicator& communicator : entry.site.communicators) {
        own.push_back({communicator, entry.site.work.collective, entry.iterations, sample.start, sample.gap,
                       smallest(setup, entry.site), sample.learning_iterations});
      }
    }
    auto work = std::make_shared<workload::Workload>(*setup.workload);
    for (std::uint32_t job = 0; job < jobs_.size(); ++job) {
      const workload::Layout* layout = setup.workload->job(JobId{job}).layout();
      if (layout == nullptr) {
        work->take_out(JobId{job}, *setup.topology);
        continue;
      }
      jobs_[job] = std::make_shared<workload::BenchmarkJob>(*layout, std::move(by_job[job]));
      work->replace(JobId{job}, jobs_[job]);
    }
    setup_.workload = std::move(work);
    setup_.scenario.faults = sample.faults;
    setup_.faults = std::make_shared<fabric::FaultPlan>(sample.faults, *setup.topology, setup.scenario.seed);
    for (std::size_t entry = 0; entry < sample.measured; ++entry) {
      const flow::Site& site = sample.entries[entry].site;
      members_.push_back(layout_of(setup, site).ranks_of(site.communicators.front()).size());
    }
  }

  const sim::Setup& setup() const { return setup_; }

  // That of its slowest communicator, and Time::never() until all have ended all iterations.
  Time time_of(std::size_t index) const {
    const Sample::Entry& entry = sample_.entries[index];
    Time slowest;
    for (std::size_t each = 0; each < entry.site.communicators.size(); ++each) {
      const std::vector<workload::Iteration> parts =
          team_.gather_all(jobs_[index_of(entry.site.job)]->iterations(firsts_[index] + each));
      std::vector<workload::Iteration> iterations(entry.iterations);
      for (std::size_t part = 0; part < parts.size(); ++part)
        iterations[part % iterations.size()].add(parts[part]);
      if (iterations.back().members_ended < members_[index]) return Time::never();
      // Members that end early begin the next iteration early, so only the whole is a true time.
      slowest = std::max(
          slowest, iterations.back().end - iterations.front().start - sample_.gap * (entry.iterations - 1));
    }
    return slowest;
  }

  bool have_ended() {
    while (ended_ < sample_.measured && time_of(ended_) < Time::never()) ++ended_;
    return ended_ == sample_.measured;
  }

 private:
  sim::Setup setup_;
  const Sample& sample_;
  engine::Team& team_;
  std::vector<std::shared_ptr<workload::BenchmarkJob>> jobs_;
  std::vector<std::size_t> firsts_;   // by entry, its first benchmark in its job
  std::vector<std::size_t> members_;  // of each communicator of a measured entry
  std::size_t ended_ = 0;
};

}  // namespace

Sample::Entry entry_for(flow::Sites& sites, const flow::Site& whole, double amount) {
  const workload::Shortened part = amount < kNearlyAll ? shortened(sites.setup(), whole, amount)
                                                       : workload::Shortened{whole.work.collective};
  if (part.share < kNearlyAll) return {sites.shortened(whole, part.collective), part.share};
  // Iterations of a chain would overlap.
  if (workload::is_chain(whole.work.collective.kind)) amount = 1;
  return {sites.shortened(whole, whole.work.collective), 1,
          static_cast<std::uint32_t>(std::clamp(std::round(amount), 1.0, kMostIterations))};
}

Bytes Sample::effort() const {
  // What a connection's clear-to-send and acknowledgements cost, however little it sends.
  constexpr Bytes kLeastOfTransfer = Bytes::kib(16);
  Bytes sum;
  for (const Entry& entry : entries) {
    Bytes between_nics;
    for (const flow::Transfer& transfer : entry.site.transfers) between_nics += transfer.size;
    const Bytes least = kLeastOfTransfer * std::ssize(entry.site.transfers);
    sum += (between_nics + least + (entry.site.payload - between_nics) / kScaleUpBytesPerNicByte) *
               entry.iterations +
           least * learning_iterations;
  }
  return sum;
}

SampleTimes at_fair_rates(flow::Sites& sites, const Sample& sample) {
  const sim::Setup& setup = sites.setup();
  const flow::Corrections none;
  flow::TrafficRecord record = flow::make_record(setup);
  flow::FaultRoutes faults(
      sites, std::make_shared<fabric::FaultPlan>(sample.faults, *setup.topology, setup.scenario.seed));
  flow::Traffic traffic(sites, faults, none, record);
  traffic.skip_searches();
  traffic.advance_faults(Time());
  EventQueue<std::uint32_t> starts;
  for (std::uint32_t entry = 0; entry < sample.entries.size(); ++entry) starts.add(Time(), entry);
  std::vector<std::uint32_t> done(sample.entries.size());
  SampleTimes times{std::vector<Time>(sample.measured, Time::never())};
  for (Time now; now < Time::never(); now = std::min(starts.next(), traffic.deadline())) {
    while (const std::optional<flow::Traffic::Outcome> sent = traffic.poll(now)) {
      const std::uint32_t entry = index_of(sent->ticket);
      const std::uint32_t iterations = sample.entries[entry].iterations;
      if (sent->gave_up) continue;
      if (++done[entry] < iterations) {
        starts.add(now + sent->latency + sample.gap, entry);
      } else if (entry < sample.measured) {
        times.by_entry[entry] = now + sent->latency - sample.gap * (iterations - 1);
      }
    }
    while (const std::optional<std::uint32_t> entry = starts.take_due(now))
      traffic.begin(sample.entries[*entry].site, flow::Traffic::Ticket{*entry}, Time(), now);
    traffic.update(now);
  }
  times.chance =
      flow::from_seconds(std::sqrt(record.jobs[index_of(sample.entries.front().site.job)].variance));
  return times;
}

SampleRunner::Outcome SampleRunner::run(const Sample& sample) {
  Benchmarks benchmarks(setup_, sample, *options_.team);
  sim::RunOptions options = options_;
  options.on_progress = {};
  const double budget = std::max(setup_.scenario.sampling.budget->real() * setup_.topology->gpus(), 1.0);
  sim::Sample outcome = sim::run_sample(benchmarks.setup(), options, [&] {
    if (options_.on_progress)
      options_.on_progress({Time(), std::min(effort_spent_.real() / budget, 1.0), true});
    return benchmarks.have_ended();
  });
  effort_spent_ += sample.effort();
  counters_ += outcome.counters;
  ++runs_;
  if (outcome.interrupted) throw flow::Interrupted();
  std::vector<Time> times;
  times.reserve(sample.measured);
  for (std::size_t entry = 0; entry < sample.measured; ++entry) times.push_back(benchmarks.time_of(entry));
  return {std::move(times), std::move(outcome.fault_losses)};
}

}  // namespace weft::study
