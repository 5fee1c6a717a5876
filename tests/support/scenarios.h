// Short ways to write scenarios and read their results.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <memory>
#include <numeric>
#include <vector>

#include "network/congestion/controller.h"
#include "sim/assembly/prepare.h"
#include "sim/engine/engine.h"
#include "sim/run/run.h"
#include "support/oracle.h"
#include "support/printers.h"
#include "support/same_result.h"
#include "support/thread_team.h"

namespace weft::test {

// Eight planes of 100 Gb/s with 1 us links and 16 NICs on a leaf.
inline sim::Scenario eight_planes(std::uint32_t gpus = 64) {
  sim::Scenario scenario;
  scenario.cluster.gpus = gpus;
  scenario.fabric.planes = 8;
  scenario.fabric.leaf_down = 16;
  return scenario;
}

inline workload::Flow flow(std::uint32_t source, std::uint32_t destination, Bytes size, Time start = {}) {
  return {GpuId{source}, GpuId{destination}, size, start};
}

inline void add_flows(sim::Scenario& scenario, std::vector<workload::Flow> flows,
                      std::vector<workload::Trigger> triggers = {}) {
  auto set = std::make_shared<workload::FlowSet>();
  set->flows = std::move(flows);
  set->triggers = std::move(triggers);
  scenario.jobs.push_back({.name = "flows", .work = workload::ListedFlows{std::move(set)}});
}

inline void add_permutation(sim::Scenario& scenario, Bytes size) {
  scenario.jobs.push_back({.name = "permutation", .work = workload::Permutation{size}});
}

inline sim::Result simulate(sim::Scenario scenario, bool list_links = false) {
  return sim::run(sim::prepare(std::move(scenario)), {.threads = 1, .list_links = list_links});
}

// For a run that must finish.
inline sim::Result finish(sim::Scenario scenario, bool list_links = false) {
  sim::Result result = simulate(std::move(scenario), list_links);
  EXPECT_EQ(result.status, sim::Status::kFinished) << result.diagnosis;
  return result;
}

inline double gbps(Bytes size, Time time) { return size.real() * 8 / 1e9 / time.in_seconds(); }
inline double gbps(const sim::FlowResult& done) {
  return gbps(done.size, done.end.value() - done.start.value());
}

// A job's goodput between two times, which are on the timeline's steps.
inline double gbps_between(const sim::Result& result, Time from, Time to, std::size_t job = 0) {
  const sim::Timeline& timeline = result.timeline;
  EXPECT_EQ(from % timeline.step, Time());
  EXPECT_EQ(to % timeline.step, Time());
  Bytes sum;
  for (Time at = from; at < to; at += timeline.step) {
    sum += timeline.delivered.at(job).at(static_cast<std::size_t>(at / timeline.step));
  }
  return gbps(sum, to - from);
}

inline double jain_index(const std::vector<double>& shares) {
  const double sum = std::accumulate(shares.begin(), shares.end(), 0.0);
  const double squares = std::inner_product(shares.begin(), shares.end(), shares.begin(), 0.0);
  return sum * sum / (static_cast<double>(shares.size()) * squares);
}

// Runs it on one thread, on two and three, in slices with units visited in shuffled order, and under the
// oracle.
inline sim::Result expect_same_on_every_scheduler(const sim::Scenario& scenario) {
  const sim::Setup setup = sim::prepare(scenario);
  sim::Result expected = sim::run(setup, {.threads = 1, .list_links = true});
  EXPECT_TRUE(same_result(expected, sim::run(setup, {.threads = 2, .list_links = true}))) << "on two threads";
  const sim::SchedulerMaker shuffled = [](std::span<Unit* const> units, Time lookahead) {
    return std::make_unique<engine::Engine>(
        units,
        engine::EngineOptions{
            .lookahead = lookahead * 2 / 3, .threads = 3, .shuffle_visits = 7, .least_shared_work = 0});
  };
  const sim::RunOptions sliced{.threads = 3,
                               .list_links = true,
                               .on_progress = [](const sim::Progress&) {},
                               .make_scheduler = shuffled};
  EXPECT_TRUE(same_result(expected, sim::run(setup, sliced))) << "in shuffled order, with shorter windows";
  ThreadTeam::run(2, [&](engine::Team& team) {
    const sim::RunOptions options{.threads = 1 + team.member(), .list_links = true, .team = &team};
    EXPECT_TRUE(same_result(expected, sim::run(setup, options)))
        << "as member " << team.member() << " of a team";
  });
  const sim::SchedulerMaker oracle = [](std::span<Unit* const> units, Time) {
    return std::make_unique<Oracle>(units);
  };
  EXPECT_TRUE(
      same_result(expected, sim::run(setup, {.threads = 1, .list_links = true, .make_scheduler = oracle})))
      << "under the oracle";
  return expected;
}

}  // namespace weft::test
