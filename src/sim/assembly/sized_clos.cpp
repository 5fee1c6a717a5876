#include "sim/assembly/sized_clos.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/error.h"
#include "core/text/quantity_text.h"
#include "core/text/text.h"
#include "network/topology/sizing.h"
#include "sim/assembly/given_graph.h"
#include "sim/assembly/switch_chips.h"
#include "workload/jobs/job_spec.h"

namespace weft::sim {
namespace {

void note_what_the_file_took(Setup& setup, const topology::ClosShape& given) {
  const topology::FabricSettings& fabric = setup.scenario.fabric;
  if (topology::promises_rails(fabric)) setup.notes.emplace_back(kRailsHaveNoEffect);
  if (fabric.speed_up != 1) {
    setup.notes.emplace_back(
        "The topology file fixes the uplinks, so the design's fabric.speed_up has no effect. Set "
        "fabric.rebuild = true to have it.");
  }
  const Rate nic_rate = given.tiers.front().link_rate;
  const std::uint32_t planes = topology::count_planes(nic_rate, fabric);
  if (planes == 1) return;
  setup.notes.push_back(
      fmt::format("The topology file fixes one plane of {}, where the design would have {}. Set "
                  "fabric.rebuild = true to keep "
                  "only the file's GPUs and rates.",
                  to_text(nic_rate), planes));
}

// On a small leaf, the next whole link is far more than the settings ask for.
void note_rounded_uplinks(Setup& setup, const topology::ClosShape& shape) {
  constexpr double kNoticeable = 1.05;
  const topology::FabricSettings& fabric = setup.scenario.fabric;
  const double ratio = fabric.oversubscription.empty() ? 1 : fabric.oversubscription.front();
  if ((fabric.speed_up == 1 && ratio == 1) || fabric.leaf_up || shape.tiers.size() < 2) return;
  const double asked = shape.tiers[0].children * fabric.speed_up / ratio;
  const std::uint32_t uplinks = shape.tiers[1].width * shape.tiers[1].bundle;
  if (uplinks <= asked * kNoticeable) return;
  setup.notes.push_back(fmt::format(
      "A leaf has {} for {}, where {} for {:.2f}: whole links give it {:.0f}% more.",
      counted(uplinks, "uplink"), counted(shape.tiers[0].children, "NIC"),
      fabric.speed_up == 1 ? "fabric.oversubscription asks" : "fabric.speed_up and oversubscription ask",
      asked, (uplinks / asked - 1) * 100));
}

// Every top switch needs equally many links from each switch below.
void note_idle_top(Setup& setup, const topology::ClosShape& shape) {
  const topology::FabricSettings& fabric = setup.scenario.fabric;
  const topology::ClosTier& top = shape.tiers.back();
  if (shape.tiers.size() < 3 || fabric.leaf_down || fabric.leaf_up || top.width <= 2) return;
  const std::uint32_t used = top.children * top.bundle;
  if (top.link_rate * used * 4 > *fabric.switch_capacity) return;
  setup.notes.push_back(
      fmt::format("A top switch uses only {}, as the {} uplinks of a switch below divide no better. Another "
                  "fabric.oversubscription may need far fewer switches.",
                  counted(used, "port"), top.width * top.bundle));
}

// With the first chip that can have the shape.
topology::ClosShape size_with_a_chip(Setup& setup) {
  Scenario& scenario = setup.scenario;
  const std::vector<Rate> capacities = switch_capacities(scenario);
  for (std::size_t chip = 0;; ++chip) {
    scenario.fabric.switch_capacity = capacities[chip];
    try {
      topology::ClosShape shape = topology::size_clos(scenario.cluster, scenario.fabric);
      if (chip == 0) return shape;
      setup.notes.push_back(fmt::format(
          "InfiniBand's switches of {} have too few ports for the fabric as it is set, so it has a later "
          "generation's, of {}.",
          to_text(capacities.front()), to_text(capacities[chip])));
      return shape;
    } catch (const SettingError&) {
      if (chip + 1 == capacities.size()) throw;
    }
  }
}

topology::ClosShape choose_shape(Setup& setup) {
  Scenario& scenario = setup.scenario;
  if (const auto* given = scenario.given<topology::ClosShape>()) {
    if (!scenario.fabric.rebuild) {
      note_what_the_file_took(setup, *given);
      return *given;
    }
    scenario.cluster.gpus = given->gpus;
    scenario.cluster.nic_rate = given->tiers.front().link_rate * given->planes;
  }
  if (!scenario.cluster.gpus) scenario.cluster.gpus = workload::gpus_needed(scenario.jobs);
  if (!scenario.cluster.gpus) {
    throw SettingError({"cluster.gpus", "job.0.pattern"}, "the cluster has no size: set cluster.gpus");
  }
  if (*scenario.cluster.gpus + scenario.cluster.storage_nodes > topology::kMaxGpus) {
    throw SettingError(
        {"cluster.storage_nodes"},
        fmt::format("a cluster may have at most {} GPUs and storage nodes", grouped(topology::kMaxGpus)));
  }
  topology::ClosShape shape = size_with_a_chip(setup);
  shape.storage_nodes = scenario.cluster.storage_nodes;
  note_rounded_uplinks(setup, shape);
  note_idle_top(setup, shape);
  if (scenario.fabric.speed_up != 1 && scenario.fabric.leaf_down &&
      scenario.fabric.leaf_up <= scenario.fabric.leaf_down && scenario.fabric.leaf_up) {
    setup.notes.emplace_back(
        "fabric.leaf_down and leaf_up fix the uplinks, so fabric.speed_up has no effect.");
  }
  if (shape.tiers.size() > 1 && shape.rails == 1 && shape.gpus <= shape.tiers.front().children) {
    setup.notes.emplace_back(
        "One leaf holds every GPU, so no traffic uses the tiers above it. Set fabric.leaf_down to have "
        "more.");
  }
  if (auto note = topology::note_on_rails(shape, scenario.cluster, scenario.fabric)) {
    setup.notes.push_back(std::move(*note));
  }
  return shape;
}

void check_host_rates(const Scenario& scenario, const topology::ClosShape& shape) {
  const topology::ClusterSettings& cluster = scenario.cluster;
  if (cluster.host_rates.empty()) return;
  if (const Rate fastest = std::ranges::max(cluster.host_rates);
      fastest / shape.planes > shape.tiers.front().link_rate) {
    throw SettingError({"cluster.host_rates", "cluster.nic_rate"},
                       fmt::format("a NIC of {} is faster than its port of {}; raise cluster.nic_rate",
                                   to_text(fastest), to_text(cluster.nic_rate)));
  }
}

}  // namespace

std::shared_ptr<const topology::Clos> build_clos(Setup& setup) {
  Scenario& scenario = setup.scenario;
  topology::ClosShape shape = choose_shape(setup);
  topology::describe_clos(shape, scenario.cluster, scenario.fabric);
  check_host_rates(scenario, shape);
  shape.host_rates = scenario.cluster.host_rates;
  if (scenario.switching.kind == fabric::SwitchingKind::kContainer) {
    for (topology::ClosTier& tier : shape.tiers) {
      tier.switch_delay -= tier.switch_delay.scaled(scenario.switching.container.latency_saving);
    }
  }
  return std::make_shared<topology::Clos>(std::move(shape));
}

}  // namespace weft::sim
