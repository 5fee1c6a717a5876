// Small scenarios drawn from a seed: any fabric, traffic and faults that all end in time.
#pragma once

#include "core/random.h"
#include "support/scenarios.h"

namespace weft::test {

template <class T>
T one_of(Random& random, std::initializer_list<T> choices) {
  return choices.begin()[random.below(static_cast<std::uint32_t>(choices.size()))];
}

inline void draw_fabric(sim::Scenario& scenario, Random& random) {
  const std::uint32_t tiers = 1 + random.below(4);
  scenario.cluster.gpus = 3 + random.below(22);
  scenario.cluster.nic_rate = Rate::gbps(one_of(random, {100, 400, 800}));
  scenario.fabric.planes = one_of(random, {1U, 2U, 3U, 8U});
  scenario.fabric.tiers = tiers;
  scenario.fabric.link_delay.clear();
  for (std::uint32_t tier = 0; tier < tiers; ++tier) {
    scenario.fabric.link_delay.push_back(Time::ns(one_of(random, {300, 1000, 1000, 4100})));
  }
  scenario.fabric.switch_delay = {Time::ns(one_of(random, {0, 0, 450}))};
  if (tiers == 1) return;
  scenario.fabric.leaf_down = one_of(random, {2U, 3U, 4U});
  scenario.fabric.leaf_up = one_of(random, {2U, 4U});
  if (random.chance(0.3)) scenario.fabric.spines = 2;
}

inline void draw_traffic(sim::Scenario& scenario, Random& random) {
  const Bytes size(1 + random.below(300'000));
  const std::uint32_t gpus = *scenario.cluster.gpus;
  if (random.chance(0.5)) {
    add_permutation(scenario, size);
  } else {
    scenario.jobs.push_back({.work = workload::Incast{size}});
  }
  std::vector<workload::Flow> flows;
  for (std::uint32_t count = 2 + random.below(5); count > 0; --count) {
    const std::uint32_t source = random.below(gpus);
    flows.push_back(flow(source, (source + 1 + random.below(gpus - 1)) % gpus, Bytes(random.below(200'000)),
                         Time::ns(random.below(40'000))));
  }
  flows[0].signals_when_received = flows[1].waits_for = workload::TriggerIndex{0};
  add_flows(scenario, flows, {workload::Trigger{}});
}

inline void draw_faults(sim::Scenario& scenario, Random& random) {
  using enum fabric::FaultKind;
  for (std::uint32_t count = random.below(4); count > 0; --count) {
    fabric::FaultSpec fault{.kind = one_of(random, {kDown, kBlackhole, kLoss, kCorrupt, kSlow, kFlap}),
                            .target = fabric::LinkClass{.fraction = one_of(random, {0.05, 0.3, 1.0})},
                            .at = Time::ns(random.below(20'000)),
                            .probability = one_of(random, {0.01, 0.2}),
                            .rate = Rate::gbps(10),
                            .down_for = Time::us(7),
                            .every = Time::us(23)};
    fault.until = fault.at + Time::ns(1 + random.below(200'000));
    scenario.faults.push_back(fault);
  }
}

// With the transport and the switches left at their defaults.
inline sim::Scenario random_scenario(Random& random) {
  sim::Scenario scenario;
  scenario.seed = random.bits();
  draw_fabric(scenario, random);
  draw_traffic(scenario, random);
  draw_faults(scenario, random);
  if (random.chance(0.15)) scenario.time_limit = Time::ns(random.below(30'000));
  return scenario;
}

}  // namespace weft::test
