#include "sim/assembly/prepare.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/error.h"
#include "core/text/text.h"
#include "network/fabric/faults/fault_plan.h"
#include "network/topology/sizing.h"
#include "sim/assembly/composition_limits.h"
#include "sim/assembly/equipment.h"
#include "sim/assembly/fault_aim.h"
#include "sim/assembly/given_graph.h"
#include "sim/assembly/job_classes.h"
#include "sim/assembly/sized_clos.h"
#include "sim/scenario/transport_traits.h"
#include "workload/jobs/checkpoints.h"
#include "workload/jobs/job_remarks.h"
#include "workload/jobs/rank_options.h"
#include "workload/jobs/workload.h"
#include "workload/training/memory.h"

namespace weft::sim {
namespace {

// Fills in what depends on the GPUs that a job got, and warns of a job that cannot tell fabrics apart.
void finish_job(Setup& setup, JobId id) {
  workload::JobSpec& spec = setup.scenario.jobs[index_of(id)];
  const workload::Job& job = setup.workload->job(id);
  if (auto* training = std::get_if<workload::TrainingWork>(&spec.work)) {
    const std::vector<GpuId>& gpus = job.layout()->gpus_by_rank();
    // A built-in model keeps its own sequence, and so its name.
    const workload::Model model = training->model;
    *training = workload::placed(*training, gpus, setup.scenario.cluster);
    training->model = model;
    if (const auto shortage = workload::memory_shortage(*training, static_cast<std::uint32_t>(gpus.size()))) {
      setup.warnings.push_back(fmt::format("job {}: {}", in_quotes(spec.name), *shortage));
      setup.notes.push_back(fmt::format("Job \"{}\": {}.", spec.name, *shortage));
    }
  }
  if (const auto* traced = std::get_if<workload::TraceWork>(&spec.work)) {
    for (const std::string& note : traced->trace->notes(traced->replay)) {
      setup.notes.push_back(fmt::format("Job \"{}\": {}", spec.name, note));
    }
  }
  if (const workload::Layout* layout = job.layout();
      layout != nullptr && !layout->tuning().groups_without_sharp.empty()) {
    setup.notes.push_back(
        fmt::format("Job \"{}\": the leaves have no SHARP trees left for {} of its groups, which go without. "
                    "See library.sharp_trees.",
                    spec.name, layout->tuning().groups_without_sharp.size()));
  }
  for (const std::string_view remark : workload::remarks_on(spec))
    setup.notes.push_back(fmt::format("Job \"{}\": {}.", spec.name, remark));
  if (!std::ranges::all_of(job.connections(), &workload::Endpoints::scale_up)) return;
  setup.notes.push_back(fmt::format(
      "The traffic of job \"{}\" never leaves its servers: {}, so the fabric has no part in its time.",
      spec.name,
      job.connections().empty() ? "there is none between GPUs" : "all of it takes the scale-up network"));
}

// Gives each job the scenario's library, and with the ideal one the defaults that it has for every call.
void hand_out_library(Scenario& scenario) {
  const bool ignores_sharp = scenario.library.sharp && !can_have_sharp(scenario);
  scenario.library.sharp = scenario.library.sharp && can_have_sharp(scenario);
  // Quantum streams two trees at once, and Quantum-2 has room for 32 times as many.
  if (scenario.library.sharp)
    fill(scenario.library.sharp_trees, scenario.cluster.nic_rate <= Rate::gbps(200) ? 2U : 64U);
  for (workload::JobSpec& job : scenario.jobs) {
    workload::Tuning* tuning = workload::tuning_of(job);
    if (tuning == nullptr) continue;
    tuning->library = scenario.library;
    // So that one scenario can compare SHARP with the designs that lack it.
    if (ignores_sharp && tuning->algorithm == workload::Algorithm::kCollnet)
      tuning->algorithm = workload::Algorithm::kAuto;
    tuning->launch_delay = tuning->delay_of_launch();
    if (!scenario.library.is_ideal()) continue;
    tuning->channels_per_nic = tuning->channels_for_each_nic();
    if (tuning->algorithm == workload::Algorithm::kAuto) tuning->algorithm = workload::Algorithm::kRing;
  }
}

void hand_out_gpus(Setup& setup) {
  Scenario& scenario = setup.scenario;
  std::vector<workload::Straggler> stragglers;
  for (const fabric::FaultSpec& fault : scenario.faults) {
    if (const auto* target = std::get_if<fabric::NamedGpu>(&fault.target))
      stragglers.push_back({target->gpu, fault.slowdown, fault.at, fault.until.value_or(Time::never())});
  }
  for (workload::JobSpec& job : scenario.jobs) {
    job.stragglers = stragglers;
    if (auto* training = std::get_if<workload::TrainingWork>(&job.work)) training->gpu = scenario.compute;
    auto* traced = std::get_if<workload::TraceWork>(&job.work);
    if (traced == nullptr || !traced->trace->uses().gpu_tflops || traced->replay.gpu_tflops) continue;
    traced->replay.gpu_tflops = scenario.compute.sustained_tflops();
    setup.notes.push_back(
        fmt::format("Job \"{}\": the trace counts its compute in operations, which run at {:.0f} TFLOP/s. "
                    "The job's gpu_tflops sets that.",
                    job.name, *traced->replay.gpu_tflops));
  }
}

void note_idle_stragglers(Setup& setup) {
  const Scenario& scenario = setup.scenario;
  for (std::size_t fault = 0; fault < scenario.faults.size(); ++fault) {
    const auto* target = std::get_if<fabric::NamedGpu>(&scenario.faults[fault].target);
    bool is_idle = target != nullptr;
    for (std::uint32_t job = 0; is_idle && job < scenario.jobs.size(); ++job) {
      const auto& work = scenario.jobs[job].work;
      is_idle = !(std::holds_alternative<workload::TrainingWork>(work) ||
                  std::holds_alternative<workload::TraceWork>(work)) ||
                !std::ranges::binary_search(setup.workload->job(JobId{job}).gpus(), target->gpu);
    }
    if (is_idle) {
      setup.notes.push_back(
          fmt::format("Fault {} has no effect, as no job computes on GPU {}.", fault, index_of(target->gpu)));
    }
  }
}

// A GPU's several NICs become the planes of one.
void count_nics(Setup& setup) {
  topology::ClusterSettings& cluster = setup.scenario.cluster;
  const std::uint32_t gpus = cluster.gpus_per_server;
  const std::uint32_t nics = cluster.nics_per_server.value_or(gpus);
  const auto* list = setup.scenario.given<topology::LinkList>();
  if (nics == gpus || (list != nullptr && list->site && list->site->nics_per_server == nics)) return;
  if (setup.scenario.given_fabric)
    throw SettingError({"cluster.nics_per_server"}, "the topology file gives each GPU's NICs");
  if (std::max(nics, gpus) % std::min(nics, gpus) != 0) {
    throw SettingError({"cluster.nics_per_server", "cluster.gpus_per_server"},
                       fmt::format("{} NICs cannot be shared out evenly among {} GPUs", nics, gpus));
  }
  if (nics < gpus) {
    setup.notes.emplace_back(
        "GPUs share NICs, but the fabric is sized and priced with a port for each GPU. The others stay "
        "idle.");
    return;
  }
  topology::FabricSettings& fabric = setup.scenario.fabric;
  const std::uint32_t each = nics / gpus;
  if (each > kMaxPlanes)
    throw SettingError({"cluster.nics_per_server"},
                       fmt::format("a GPU can have at most {} NICs", kMaxPlanes));
  fabric.planes =
      std::min<std::uint32_t>(topology::count_planes(cluster.nic_rate, fabric), kMaxPlanes / each) * each;
  cluster.nic_rate = cluster.nic_rate * each;
  cluster.nics_per_server = gpus;
}

// A composition repeats the steps, and puts the checkpoints between them.
void cut_to_one_step(workload::JobSpec& job) {
  if (std::uint32_t* iterations = workload::iterations_of(job)) *iterations = 1;
  if (auto* training = std::get_if<workload::TrainingWork>(&job.work)) training->checkpoints = {};
  if (auto* checkpoints = std::get_if<workload::CheckpointWork>(&job.work)) checkpoints->starts_itself = true;
}

}  // namespace

Setup prepare(Scenario scenario) {
  Setup setup{.scenario = std::move(scenario)};
  Scenario& settings = setup.scenario;
  workload::add_checkpoint_jobs(settings.jobs, settings.cluster);
  resolve_classes(settings);
  hand_out_library(settings);
  hand_out_gpus(setup);
  count_nics(setup);
  std::vector<fabric::FaultSpec> faults = settings.faults;
  if (settings.given_fabric && !settings.fabric.rebuild && settings.cluster.storage_nodes > 0) {
    throw SettingError({"cluster.storage_nodes"},
                       "the topology file has no ports for storage nodes; set fabric.rebuild = true");
  }
  const auto* list = settings.given<topology::LinkList>();
  if (list != nullptr) adopt_cluster(setup, *list);
  if (list != nullptr && !settings.fabric.rebuild) {
    if (settings.library.sharp)
      throw SettingError({"library.sharp"}, "SHARP's trees need a Clos; set fabric.rebuild = true");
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
  derive_timers(setup);
  aim_at_traffic(faults, setup);
  setup.faults = std::make_shared<fabric::FaultPlan>(faults, *setup.topology, settings.seed);
  if (settings.fidelity != Fidelity::kPacket) check_faults_for_composing(setup);
  for (std::uint32_t job = 0; job < settings.jobs.size(); ++job) finish_job(setup, JobId{job});
  note_idle_stragglers(setup);
  return setup;
}

void place_work(Setup& setup) {
  const Scenario& scenario = setup.scenario;
  std::vector<workload::JobSpec> jobs = scenario.jobs;
  if (scenario.fidelity != Fidelity::kPacket) std::ranges::for_each(jobs, cut_to_one_step);
  setup.workload =
      std::make_shared<workload::Workload>(jobs, *setup.topology, scenario.cluster, scenario.seed);
  check_jobs_for_composing(setup);
}

}  // namespace weft::sim
