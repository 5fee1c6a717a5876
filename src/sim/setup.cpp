#include "sim/setup.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/error.h"
#include "core/quantity_text.h"
#include "core/text.h"
#include "fabric/fault_plan.h"
#include "sim/equipment.h"
#include "sim/given_graph.h"
#include "sim/sampling_checks.h"
#include "topology/clos.h"
#include "topology/sizing.h"
#include "workload/placement.h"
#include "workload/workload.h"

namespace weft::sim {
namespace {

void note_what_the_file_took(Setup& setup, const topology::ClosShape& given) {
  const topology::FabricSettings& fabric = setup.scenario.fabric;
  if (fabric.rails != 1) setup.notes.emplace_back(kRailsHaveNoEffect);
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
  topology::ClosShape shape = topology::size_clos(scenario.cluster, scenario.fabric);
  note_rounded_uplinks(setup, shape);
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
  if (scenario.transport.kind == TransportKind::kMrc) {
    throw SettingError({"cluster.host_rates", "transport.kind"}, "NICs of mixed rates need RoCE");
  }
  if (const Rate fastest = std::ranges::max(cluster.host_rates);
      fastest / shape.planes > shape.tiers.front().link_rate) {
    throw SettingError({"cluster.host_rates", "cluster.nic_rate"},
                       fmt::format("a NIC of {} is faster than its port of {}; raise cluster.nic_rate",
                                   to_text(fastest), to_text(cluster.nic_rate)));
  }
}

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

// Fills in what depends on the GPUs that a job got, and warns of a job that cannot tell fabrics apart.
void finish_job(Setup& setup, JobId id) {
  workload::JobSpec& spec = setup.scenario.jobs[index_of(id)];
  const workload::Job& job = setup.workload->job(id);
  if (auto* training = std::get_if<workload::TrainingWork>(&spec.work)) {
    const workload::TrainingWork full =
        workload::completed(*training, static_cast<std::uint32_t>(job.gpus().size()));
    training->sequence = full.sequence;
    training->global_batch = full.global_batch;
  }
  if (const auto* traced = std::get_if<workload::TraceWork>(&spec.work)) {
    for (const std::string& note : traced->trace->notes(traced->replay)) {
      setup.notes.push_back(fmt::format("Job \"{}\": {}", spec.name, note));
    }
  }
  if (!std::ranges::all_of(job.connections(), &workload::Endpoints::scale_up)) return;
  setup.notes.push_back(fmt::format(
      "The traffic of job \"{}\" never leaves its servers: {}, so the fabric has no part in its time.",
      spec.name,
      job.connections().empty() ? "there is none between GPUs" : "all of it takes the scale-up network"));
}

}  // namespace

Setup prepare(Scenario scenario) {
  Setup setup{.scenario = std::move(scenario)};
  Scenario& settings = setup.scenario;
  std::vector<fabric::FaultSpec> faults = settings.faults;
  const auto* list = settings.given<topology::LinkList>();
  if (list != nullptr) adopt_cluster(setup, *list);
  if (list != nullptr && !settings.fabric.rebuild) {
    if (!settings.cluster.host_rates.empty()) {
      throw SettingError({"cluster.host_rates"}, "the topology file gives each NIC's rate");
    }
    setup.topology = build_graph(setup, *list, faults);
  } else {
    setup.topology = build_clos(setup);
  }
  derive_defaults(setup);
  settings.cluster.scale_up_gpus = settings.cluster.domain_size();
  if (!settings.sampling.budget)
    settings.sampling.budget = std::max(Bytes::mib(512), Bytes::gib(128) / setup.topology->gpus());
  place_work(setup);
  setup.faults = std::make_shared<fabric::FaultPlan>(faults, *setup.topology, settings.seed);
  for (std::uint32_t job = 0; job < settings.jobs.size(); ++job) finish_job(setup, JobId{job});
  return setup;
}

void place_work(Setup& setup) {
  const Scenario& scenario = setup.scenario;
  std::vector<workload::JobSpec> jobs = scenario.jobs;
  for (workload::JobSpec& job : jobs) {
    std::uint32_t* iterations = workload::iterations_of(job);
    if (iterations != nullptr && scenario.fidelity == Fidelity::kSampled) *iterations = 1;
  }
  setup.workload =
      std::make_shared<workload::Workload>(jobs, *setup.topology, scenario.cluster, scenario.seed);
  if (scenario.fidelity == Fidelity::kSampled || scenario.operations.duration)
    refuse_unless_it_can_be_sampled(setup);
}

FabricSummary summarize_fabric(const Setup& setup) {
  const topology::Topology& topology = *setup.topology;
  return {topology.gpus(), topology.planes(), topology.tiers(), topology.switches(), topology.links()};
}

std::string node_name(const Setup& setup, NodeId node) { return setup.topology->name(node); }

Estimate estimate(const Setup& setup) {
  // Fitted to the runs of bench/scale.py, on one core of the machine that docs/performance.md names.
  constexpr double kSecondsPerPacketHop = 2e-7;
  constexpr double kSecondsPerPort = 1e-6;
  constexpr double kSecondsPerConnection = 2e-5;
  constexpr double kSecondsPerScaleUpByte = 2e-12;  // on a ring in a server of 8
  constexpr std::int64_t kBytesPerPort = 170;
  constexpr std::int64_t kBytesPerPortReading = 96;
  constexpr std::int64_t kBytesPerHost = 2'500;
  constexpr std::int64_t kBytesPerConnection = 1'700;
  constexpr std::int64_t kBytesPerConnectionRecord = 250;  // in the job and in the result
  constexpr std::int64_t kBytesPerFurtherQp = 50;          // most are never used
  constexpr std::int64_t kBytesPerPacketInFlight = 100;

  const workload::Workload& workload = *setup.workload;
  const topology::Topology& topology = *setup.topology;
  const TransportSettings& transport = setup.scenario.transport;
  Estimate result{.payload = workload.payload(), .ideal = workload.ideal_end()};
  std::int64_t hosts_at_work = 0;
  Bytes scale_up;
  for (std::uint32_t job = 0; job < workload.job_count(); ++job) {
    result.flows += workload.job(JobId{job}).transfers();
    scale_up += workload.job(JobId{job}).scale_up_payload();
    hosts_at_work += std::ssize(workload.job(JobId{job}).gpus());
  }
  const std::int64_t packets =
      (result.payload - scale_up) / transport.mtu + static_cast<std::int64_t>(result.flows);
  const auto ports = static_cast<std::int64_t>(topology.links()) * 2;
  const std::int64_t connections = std::ssize(workload.connections());
  const std::int64_t in_flight = std::min(
      packets,
      hosts_at_work * (setup.scenario.cluster.nic_rate.bytes_in(setup.round_trip) * 3 / 2 / transport.mtu));
  result.data_packets = static_cast<std::uint64_t>(packets);
  result.cpu_seconds = static_cast<double>(packets) * static_cast<double>(topology.longest_path().size()) *
                           kSecondsPerPacketHop +
                       static_cast<double>(ports) * kSecondsPerPort +
                       static_cast<double>(connections) * kSecondsPerConnection +
                       scale_up.real() * kSecondsPerScaleUpByte;
  result.unshared_memory =
      Bytes::mib(6) + Bytes(ports * kBytesPerPortReading + connections * kBytesPerConnectionRecord);
  result.memory = result.unshared_memory +
                  Bytes(ports * kBytesPerPort + topology.gpus() * kBytesPerHost +
                        connections * (kBytesPerConnection + (transport.qps - 1) * kBytesPerFurtherQp) +
                        in_flight * kBytesPerPacketInFlight);
  return result;
}

}  // namespace weft::sim
