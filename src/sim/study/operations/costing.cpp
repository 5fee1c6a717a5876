#include "sim/study/operations/costing.h"

#include <map>

#include "network/fabric/faults/fault_targets.h"

namespace weft::study {
namespace {

using flow::Stretch;

// An outage has shown all its effects by then, so a longer one is extrapolated.
constexpr Time kLongestOutageComposed = Time::seconds(3600);
constexpr std::int64_t kStepsForMeanTime = 100;

// Links and switches by tier. A switch is named by its first port.
struct Inventory {
  std::map<std::uint32_t, std::vector<fabric::LinkKey>> links;
  std::map<std::uint32_t, std::vector<fabric::LinkKey>> switches;
};

Inventory elements_used_by(JobId job, flow::Sites& sites) {
  const topology::Topology& topology = *sites.setup().topology;
  const flow::PartSet& used = sites.parts_of(job);
  Inventory inventory;
  for (std::uint32_t number = 0; number < topology.nodes(); ++number) {
    const NodeId node{number};
    bool is_used = false;
    for (PortIndex port = 0, ports = topology.ports(node); port < ports; ++port) {
      const fabric::LinkKey link{node, port};
      if (!flow::overlap(sites.parts().parts_of({&link, 1}), used)) continue;
      is_used = true;
      const NodeId peer = topology.cable(node, port).peer;
      if (node < peer)
        inventory.links[std::max({topology.level(node), topology.level(peer), 1U}) - 1].push_back(link);
    }
    if (is_used && !topology.is_nic(node)) inventory.switches[topology.level(node) - 1].push_back({node});
  }
  return inventory;
}

class Costing {
 public:
  Costing(const sim::Setup& setup, Sampler& sampler, JobId job)
      : setup_(setup),
        sampler_(sampler),
        job_(job),
        random_(setup.scenario.seed, Stream::kOperations, index_of(job)) {
    step_ = mean_step_time(sampler_.answer(alone(kStepsForMeanTime)));
  }

  // Each of `kinds` lacks only its tier, elements and costs.
  void add_classes(std::uint32_t tier, std::vector<fabric::LinkKey> elements,
                   std::vector<FailureClass> kinds) {
    std::erase_if(kinds, [](const FailureClass& each) { return each.per_year == 0; });
    if (kinds.empty()) return;
    random_.shuffle(elements);
    for (std::size_t index = 0;
         index < std::min<std::size_t>(elements.size(), setup_.scenario.operations.samples); ++index) {
      const fabric::ResolvedFault fault = fault_of(elements[index], kinds.front().kind);
      fabric::FaultSpec spec = flow::with_listed_links(fault);
      spec.at = step_.scaled(random_.unit());
      for (FailureClass& each : kinds) {
        spec.until = spec.at + std::min(each.lasts, kLongestOutageComposed);
        each.costs.push_back(cost_of(spec, each.lasts));
        each.costs.back().element = fault.elements.front();
      }
    }
    for (FailureClass& each : kinds) {
      each.tier = tier;
      each.elements = elements.size();
      classes_.push_back(std::move(each));
    }
  }

  std::vector<FailureClass> take() { return std::move(classes_); }

 private:
  flow::Request alone(std::int64_t steps, std::span<const fabric::FaultSpec> faults = {}) const {
    flow::Request request{.jobs = std::vector<flow::Request::Job>(setup_.scenario.jobs.size()),
                          .faults = std::make_shared<fabric::FaultPlan>(faults, *setup_.topology, 0),
                          .ends_at_failure = true};
    request.jobs[index_of(job_)].steps = steps;
    return request;
  }

  Time mean_step_time(const flow::Composition& healthy) const {
    return std::max(
        healthy.end / std::max<std::int64_t>(healthy.jobs[index_of(job_)].progress.steps_done(), 1),
        Time::ps(1));
  }

  fabric::ResolvedFault fault_of(fabric::LinkKey element, FailureClass::Kind kind) const {
    fabric::FaultSpec spec{.target = fabric::ListedLinks{{{element.node, element.port}}}};
    if (kind == FailureClass::Kind::kSwitchFailure)
      spec.target = fabric::NamedSwitch{setup_.topology->name(element.node)};
    return resolve_fault(spec, *setup_.topology, random_);
  }

  FailureCost cost_of(const fabric::FaultSpec& outage, Time lasts) {
    const Time down_for = *outage.until - outage.at;
    const flow::Request request = alone(*outage.until / step_ + 2, {&outage, 1});
    const std::uint64_t runs_before = sampler_.runner().runs();
    const flow::Composition composition = sampler_.answer(request);
    const flow::Composition::Job& job = composition.jobs[index_of(job_)];
    if (job.failed_at) return {.stall = *job.failed_at - outage.at, .restarts = true};
    if (!job.end) return {.stall = lasts};
    // The new samples may have refined the healthy phases too.
    if (sampler_.runner().runs() != runs_before)
      step_ = mean_step_time(sampler_.compose(alone(kStepsForMeanTime)));

    FailureCost cost;
    for (const auto& [phase, usage] : composition.phases) {
      if (phase.faults != 0 && sampler_.is_unsettled(phase, usage)) cost.settled = false;
    }
    Time in_transitions = down_for;
    for (const Stretch& stretch : job.progress.stretches()) {
      const Time length = stretch.end - stretch.start;
      if (stretch.kind == Stretch::Kind::kDegraded) {
        cost.slowdown = std::max(ratio(length / stretch.steps, step_), 1.0);
        in_transitions -= length;
      } else if (stretch.kind != Stretch::Kind::kHealthy) {
        cost.stall += length - step_ * stretch.steps;
      }
    }
    // The slow-down is charged for the whole outage, and so not again as a stall.
    cost.stall = std::max(cost.stall - in_transitions.scaled(1 - 1 / cost.slowdown), Time());
    const bool stalled_throughout = cost.stall >= down_for / 2;
    if (stalled_throughout) cost.stall += lasts - down_for;
    return cost;
  }

  const sim::Setup& setup_;
  Sampler& sampler_;
  JobId job_;
  Random random_;
  Time step_;  // without faults
  std::vector<FailureClass> classes_;
};

}  // namespace

std::vector<FailureClass> cost_failures(const sim::Setup& setup, Sampler& sampler, JobId job) {
  using Kind = FailureClass::Kind;
  const sim::OperationsSettings& settings = setup.scenario.operations;
  const Inventory inventory = elements_used_by(job, sampler.sites());
  Costing costing(setup, sampler, job);
  for (const auto& [tier, links] : inventory.links) {
    costing.add_classes(
        tier, links,
        {{.kind = Kind::kLinkFlap, .per_year = settings.link_flaps_per_year, .lasts = settings.flap_time},
         {.kind = Kind::kLinkFailure,
          .per_year = settings.link_failures_per_year,
          .lasts = settings.link_repair_time}});
  }
  for (const auto& [tier, switches] : inventory.switches) {
    costing.add_classes(tier, switches,
                        {{.kind = Kind::kSwitchFailure,
                          .per_year = settings.switch_failures_per_year,
                          .lasts = settings.switch_repair_time}});
  }
  return costing.take();
}

}  // namespace weft::study
