#include "sim/study/operations/costing.h"

#include <cmath>
#include <set>

#include "sim/study/operations/inventory.h"
#include "workload/jobs/workload.h"

namespace weft::study {
namespace {

using flow::Stretch;

// An outage has shown all its effects by then. The cost of one of any length follows from them.
constexpr Time kOutageComposed = Time::seconds(3600);
constexpr std::int64_t kStepsForMeanTime = 100;

class Costing {
 public:
  Costing(const sim::Setup& setup, Sampler& sampler, JobId job)
      : setup_(setup),
        settings_(setup.scenario.operations),
        sampler_(sampler),
        job_(job),
        random_(setup.scenario.seed, Stream::kOperations, index_of(job)) {
    step_ = mean_step_time(sampler_.answer(alone(kStepsForMeanTime)));
    for (const GpuId gpu : setup.workload->job(job).gpus())
      servers_.insert(setup.scenario.cluster.server_of(gpu));
  }

  // Each of `kinds` lacks only its elements and costs.
  void add_classes(std::vector<Element> elements, std::vector<FailureClass> kinds) {
    std::erase_if(kinds, [](const FailureClass& each) { return each.per_year == 0; });
    if (kinds.empty() || elements.empty()) return;
    random_.shuffle(elements);
    std::vector<FailureCost> costs;
    for (const Element& element :
         std::span(elements).first(std::min<std::size_t>(elements.size(), settings_.samples))) {
      const fabric::FaultSpec outage = outage_of(element);
      FailureCost& cost = costs.emplace_back(cost_of(outage));
      cost.element = name_of(element);
      if (cost.restarts) cost.servers_cut_off = servers_cut_off_by(element);
    }
    const flow::Delay retry = sampler_.sites().transport().recovery({settings_.flap_time, true});
    for (FailureClass& each : kinds) {
      each.elements = elements.size();
      each.outwait = std::min(ratio(retry.mean, settings_.flap_time), 1.0);
      each.costs = costs;
      classes_.push_back(std::move(each));
    }
  }

  // Each of these stops the job under any design.
  void add_classes_of_servers() {
    using Kind = FailureClass::Kind;
    const topology::ClusterSettings& cluster = setup_.scenario.cluster;
    const std::size_t gpus = setup_.workload->job(job_).gpus().size();
    for (const auto& [kind, elements, per_year] :
         {std::tuple{Kind::kNicFailure, divide_up<std::size_t>(gpus, cluster.gpus_per_nic()),
                     settings_.nic_failures_per_year},
          {Kind::kGpuFailure, gpus, settings_.gpu_failures_per_year},
          {Kind::kServerFailure, servers_.size(), settings_.failures_of_server(cluster.gpus_per_server)}}) {
      if (per_year == 0) continue;
      classes_.push_back({.kind = kind,
                          .elements = elements,
                          .per_year = per_year,
                          .seconds = settings_.server_repair_time.in_seconds(),
                          .costs = {{.element = "any",
                                     .stall = settings_.detection_time,
                                     .restarts = true,
                                     .servers_cut_off = 1}}});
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

  fabric::FaultSpec outage_of(const Element& element) {
    fabric::ListedLinks links;
    for (PortIndex port = element.first; port < element.end; ++port)
      links.ends.emplace_back(element.node, port);
    const Time at = step_.scaled(random_.unit());
    return {.target = std::move(links), .at = at, .until = at + kOutageComposed};
  }

  std::string name_of(const Element& element) const {
    const topology::Topology& topology = *setup_.topology;
    std::string name = topology.name(element.node);
    if (element.end - element.first == topology.ports(element.node)) return name;
    return name + ", the module at port " + std::to_string(element.first);
  }

  // Where no NIC's link is among them, spares would be cut off too.
  std::uint32_t servers_cut_off_by(const Element& element) const {
    std::set<std::uint32_t> hit;
    for (PortIndex port = element.first; port < element.end; ++port) {
      const NodeId lower = std::min(element.node, setup_.topology->cable(element.node, port).peer);
      const std::uint32_t server = setup_.scenario.cluster.server_of(GpuId{index_of(lower)});
      if (setup_.topology->is_nic(lower) && servers_.contains(server)) hit.insert(server);
    }
    return static_cast<std::uint32_t>(hit.empty() ? servers_.size() : hit.size());
  }

  // The transport gives up, or else whoever watches the job does.
  FailureCost restart_after(Time unnoticed) const {
    const Time patience = std::min(sampler_.sites().transport().gives_up_after(), settings_.detection_time);
    return {.stall = unnoticed + patience, .restarts = true, .unnoticed = unnoticed};
  }

  FailureCost cost_of(const fabric::FaultSpec& outage) {
    const flow::Request request = alone(*outage.until / step_ + 2, {&outage, 1});
    const std::uint64_t runs_before = sampler_.runner().runs();
    const flow::Composition composition = sampler_.answer(request);
    const flow::Composition::Job& job = composition.jobs[index_of(job_)];
    if (job.failed_at)
      return restart_after(
          std::max(*job.failed_at - outage.at - sampler_.sites().transport().gives_up_after(), Time()));
    if (!job.end) return restart_after(Time());
    // The new samples may have refined the healthy phases too.
    if (sampler_.runner().runs() != runs_before)
      step_ = mean_step_time(sampler_.compose(alone(kStepsForMeanTime)));

    FailureCost cost;
    for (const auto& [phase, usage] : composition.phases) {
      if (phase.faults != 0 && sampler_.is_unsettled(phase, usage)) cost.settled = false;
    }
    Time in_transitions = kOutageComposed;
    for (const Stretch& stretch : job.progress.stretches()) {
      const Time length = stretch.end - stretch.start;
      if (stretch.kind == Stretch::Kind::kDegraded) {
        // To a millionth, so that the rounding of times is no slow-down.
        cost.slowdown = std::max(std::round(ratio(length / stretch.steps, step_) * 1e6) / 1e6, 1.0);
        in_transitions -= length;
      } else if (stretch.kind != Stretch::Kind::kHealthy) {
        cost.stall += length - step_ * stretch.steps;
      }
    }
    // The slow-down is charged for the whole outage, and so not again as a stall.
    cost.stall = std::max(cost.stall - in_transitions.scaled(1 - 1 / cost.slowdown), Time());
    const bool stalled_throughout = cost.stall >= kOutageComposed / 2;
    return stalled_throughout ? restart_after(std::max(kOutageComposed - cost.stall, Time())) : cost;
  }

  const sim::Setup& setup_;
  const sim::OperationsSettings& settings_;
  Sampler& sampler_;
  JobId job_;
  Random random_;
  std::set<std::uint32_t> servers_;
  Time step_;  // without faults
  std::vector<FailureClass> classes_;
};

}  // namespace

std::vector<FailureClass> cost_failures(const sim::Setup& setup, Sampler& sampler, JobId job) {
  using Kind = FailureClass::Kind;
  const sim::OperationsSettings& settings = setup.scenario.operations;
  Inventory inventory = elements_used_by(job, sampler.sites());
  Costing costing(setup, sampler, job);
  // Each of a cable's two modules has half its failures.
  const auto add_modules = [&](std::vector<Element>& modules, std::uint32_t tier, bool at_nic) {
    costing.add_classes(std::move(modules), {{.kind = Kind::kLinkFlap,
                                              .tier = tier,
                                              .at_nic = at_nic,
                                              .per_year = settings.link_flaps_per_year / 2,
                                              .seconds = settings.flap_time.in_seconds(),
                                              .spread = settings.flap_spread},
                                             {.kind = Kind::kLinkFailure,
                                              .tier = tier,
                                              .at_nic = at_nic,
                                              .per_year = settings.link_failures_per_year / 2,
                                              .seconds = settings.link_repair_time.in_seconds()}});
  };
  add_modules(inventory.nic_modules, 0, true);
  for (auto& [tier, modules] : inventory.modules) add_modules(modules, tier, false);
  for (auto& [tier, switches] : inventory.switches) {
    costing.add_classes(std::move(switches), {{.kind = Kind::kSwitchFailure,
                                               .tier = tier,
                                               .per_year = settings.switch_failures_per_year,
                                               .seconds = settings.switch_repair_time.in_seconds()}});
  }
  costing.add_classes_of_servers();
  return costing.take();
}

}  // namespace weft::study
