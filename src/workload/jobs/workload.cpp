#include "workload/jobs/workload.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/containers/disjoint_sets.h"
#include "core/error.h"
#include "core/text/text.h"
#include "workload/flows/flow_job.h"
#include "workload/flows/patterns.h"
#include "workload/flows/poisson.h"
#include "workload/jobs/checkpoints.h"
#include "workload/jobs/collective_plan.h"
#include "workload/jobs/rank_options.h"
#include "workload/library/tuner.h"
#include "workload/placement/placement.h"
#include "workload/ranks/rank_job.h"
#include "workload/training/step_plan.h"

namespace weft::workload {
namespace {

// Well inside the range of Time, so that no run can overflow it.
constexpr Time kLongestJob = Time::seconds(86'400);

// The flows with the numbers that storage nodes have in this cluster. Throws unless it has all their ends.
std::shared_ptr<const FlowSet> with_hosts_of(const topology::Topology& topology,
                                             std::shared_ptr<const FlowSet> set) {
  const auto leaves_gpus = [&](const Flow& flow) {
    return index_of(std::max(flow.source, flow.destination)) >= topology.compute_gpus();
  };
  if (std::ranges::none_of(set->flows, leaves_gpus)) return set;
  FlowSet numbered = *set;
  for (Flow& flow : numbered.flows) {
    for (GpuId* end : {&flow.source, &flow.destination}) {
      const std::optional<std::uint32_t> storage = storage_number_of(*end);
      if (storage >= topology.storage_nodes()) {
        throw InputError({set->file, flow.line},
                         fmt::format("there is no s{}, as cluster.storage_nodes is {}", *storage,
                                     topology.storage_nodes()));
      }
      if (!storage && index_of(*end) >= topology.compute_gpus()) {
        throw InputError({set->file, flow.line},
                         fmt::format("GPU {} is out of range: the cluster has GPUs 0 to {}", index_of(*end),
                                     topology.compute_gpus() - 1));
      }
      if (storage) *end = topology.storage_node(*storage);
    }
  }
  return std::make_shared<const FlowSet>(std::move(numbered));
}

// Makes the Job for each kind of work.
struct JobMaker {
  const JobSpec& spec;
  std::size_t index;
  std::span<const GpuId> gpus;
  const topology::Topology& topology;
  const topology::ClusterSettings& cluster;
  Random random;
  SharpAdmission& sharp;

  std::unique_ptr<Job> operator()(const ListedFlows& listed) const {
    return make_flow_job(with_hosts_of(topology, listed.set), topology);
  }
  std::unique_ptr<Job> operator()(const KvCacheWork& work) const {
    try {
      return from(kv_cache_flows(work, gpus, random));
    } catch (const SettingError& error) {
      throw SettingError(keys(error.keys()), fmt::format("job \"{}\": {}", spec.name, error.what()));
    }
  }
  std::unique_ptr<Job> operator()(const CheckpointWork& work) const {
    return make_checkpoint_job(work, gpus, topology);
  }
  std::unique_ptr<Job> operator()(const Permutation& pattern) const {
    return from(permutation_flows(at_least_two(), pattern.size, random));
  }
  std::unique_ptr<Job> operator()(const Incast& pattern) const {
    return from(incast_flows(at_least_two(), pattern.size));
  }
  std::unique_ptr<Job> operator()(const Poisson& pattern) const {
    const double expected = expected_flows(pattern, at_least_two(), topology);
    if (expected > kMaxPoissonFlows) {
      throw SettingError(
          keys({"duration"}),
          fmt::format("job \"{}\" would start about {:.3g} flows, and the limit is {}: shorten it, "
                      "or lower its load",
                      spec.name, expected, grouped(kMaxPoissonFlows)));
    }
    FlowSet set = poisson_flows(pattern, gpus, topology, random);
    if (!set.flows.empty()) return from(std::move(set));
    throw SettingError(
        keys({"duration"}),
        fmt::format("job \"{}\" starts no flow, where {:.2g} are expected: lengthen it, or raise its load",
                    spec.name, expected));
  }
  std::unique_ptr<Job> operator()(const CollectiveWork& work) const {
    check_algorithm(work);
    if (!work.shares.empty() && work.collective.kind != CollectiveKind::kAllToAll)
      throw SettingError(keys({"shares"}), "only an all-to-all has shares");
    if (work.sweep_from > work.collective.size)
      throw SettingError(keys({"sweep_from"}), "sweep_from must not be above size");
    if (static_cast<double>(ranks()) * work.iterations > kMostOperations) {
      throw SettingError(keys({"iterations"}), fmt::format("job \"{}\": {}", spec.name, kTooLongForPackets));
    }
    return from(repeat_collective(work.collective, ranks(), work.iterations, work.shares), work.tuning);
  }
  std::unique_ptr<Job> operator()(const TrainingWork& work) const {
    return from(plan_training(checked(work), ranks(), random), work.tuning);
  }
  std::unique_ptr<Job> operator()(const TraceWork& work) const {
    return from(plan_of(work, ranks()), work.tuning);
  }

  std::unique_ptr<Job> from(const std::shared_ptr<const Plan>& plan, Tuning tuning) const {
    if (plan->ranks() != ranks()) {
      throw SettingError(keys({"gpus", "on", "file"}), fmt::format("job \"{}\" has {} ranks and gets {} GPUs",
                                                                   spec.name, plan->ranks(), ranks()));
    }
    try {
      const auto make = [&] {
        return make_rank_job(plan, {gpus.begin(), gpus.end()}, tuning, topology, cluster,
                             rank_options(spec, gpus, random));
      };
      std::unique_ptr<Job> job = make();
      // Only the tuner's choices show which groups want trees.
      if (tuning.library.sharp) tuning.groups_without_sharp = sharp.refused_groups(*job->layout());
      return tuning.groups_without_sharp.empty() ? std::move(job) : make();
    } catch (const InputError& error) {
      throw SettingError(keys({"file", "collective", "model"}),
                         fmt::format("job \"{}\": {}", spec.name, error.what()));
    }
  }

  // A hierarchical all-reduce on one level is the ring.
  void check_algorithm(const CollectiveWork& work) const {
    const Algorithm algorithm = work.tuning.algorithm;
    const CollectiveKind kind = work.collective.kind;
    if (ranks() == 1 || (algorithm == Algorithm::kHierarchical && kind == CollectiveKind::kAllReduce)) return;
    if (const auto need = unmet_need(algorithm, kind, Group(gpus, cluster), work.tuning.library)) {
      throw SettingError(keys({"algorithm"}), fmt::format("this {} cannot run as {}, which needs {}",
                                                          name_of(kind), name_of(algorithm), *need));
    }
  }

  std::shared_ptr<const Plan> plan_of(const TraceWork& work, std::uint32_t count) const {
    try {
      Replay replay = work.replay;
      replay.gpus_in_domain = cluster.domain_size();
      return work.trace->plan(count, replay);
    } catch (const InputError& error) {
      throw SettingError(keys({"dimensions", "file"}),
                         fmt::format("job \"{}\": {}", spec.name, error.what()));
    }
  }

  TrainingWork checked(const TrainingWork& work) const {
    const std::uint32_t count = ranks();
    try {
      TrainingWork full = placed(work, gpus.first(count), cluster);
      check_length(full);
      return full;
    } catch (const SettingError& error) {
      throw SettingError(keys(error.keys()), fmt::format("job \"{}\": {}", spec.name, error.what()));
    }
  }

  std::uint32_t ranks() const {
    if (!gpus.empty()) return static_cast<std::uint32_t>(gpus.size());
    throw SettingError(keys({"gpus", "file", "collective", "model"}),
                       fmt::format("no GPU is left for job \"{}\"", spec.name));
  }

  void check_route(const Endpoints& ends) const {
    const GpuId source = cluster.nic_of(ends.source);
    const GpuId destination = cluster.nic_of(ends.destination);
    if (source == destination && ends.source != ends.destination) {
      throw SettingError(
          {"cluster.nics_per_server"},
          fmt::format("job \"{}\" sends through the network from GPU {} to GPU {}, which share a NIC, {}",
                      spec.name, index_of(ends.source), index_of(ends.destination),
                      topology.name(node_of(source))));
    }
    if (topology.ports_towards(source, destination) != 0) return;
    throw SettingError(
        keys({"on", "gpus", "flows", "file", "pattern", "collective", "model"}),
        fmt::format("job \"{}\" sends from GPU {} to GPU {}, but the fabric has no route from {} to "
                    "{}, and GPUs do not forward",
                    spec.name, index_of(ends.source), index_of(ends.destination),
                    topology.name(node_of(source)), topology.name(node_of(destination))));
  }

  std::unique_ptr<Job> from(FlowSet set) const {
    return make_flow_job(std::make_shared<const FlowSet>(std::move(set)), topology);
  }

  std::span<const GpuId> at_least_two() const {
    if (gpus.size() >= 2) return gpus;
    throw SettingError(keys({"gpus", "on", "pattern"}),
                       fmt::format("job \"{}\" needs at least 2 GPUs and gets {}", spec.name, gpus.size()));
  }

  std::vector<std::string> keys(std::vector<std::string> names) const {
    for (std::string& name : names) name = fmt::format("job.{}.{}", index, name);
    return names;
  }
};

}  // namespace

Workload::Workload(std::span<const JobSpec> specs, const topology::Topology& topology,
                   const topology::ClusterSettings& cluster, std::uint64_t seed)
    : cluster_(cluster), outgoing_(topology.gpus()), incoming_(topology.gpus()) {
  const std::vector<std::vector<GpuId>> placed = place_jobs(gpu_requests(specs), topology, cluster, seed);
  Bytes total;
  SharpAdmission sharp(topology);
  for (std::uint32_t index = 0; index < specs.size(); ++index) {
    const JobSpec& spec = specs[index];
    const auto* checkpoints = std::get_if<CheckpointWork>(&spec.work);
    const JobMaker maker{
        spec,     index,   placed[checkpoints != nullptr ? index_of(checkpoints->of) : index],
        topology, cluster, Random(seed, Stream::kWorkload, index),
        sharp};
    jobs_.push_back(
        {std::visit(maker, spec.work), spec.start, static_cast<std::uint32_t>(connections_.size())});
    if (checkpoints != nullptr) {
      jobs_.back().partner = checkpoints->of;
      jobs_[index_of(checkpoints->of)].partner = JobId{index};
    }
    const Job& made = *jobs_.back().job;
    if (spec.start + made.ideal_time() > kLongestJob) {
      throw SettingError(
          maker.keys({"size", "flows", "file", "model", "start"}),
          fmt::format("job \"{}\" cannot end within the limit of one simulated day", spec.name));
    }
    total += made.payload();
    if (total > kMostPayload) {
      throw SettingError(maker.keys({"size", "flows", "file", "model"}),
                         "the payload of all jobs may total at most 2^60 bytes");
    }
    const Tuning* tuning = tuning_of(spec);
    if (connections_.empty()) connections_.reserve(made.connections().size());
    for (const Endpoints& ends : made.connections()) {
      if (ends.scale_up) {
        ensure(cluster.domain_of(ends.source) == cluster.domain_of(ends.destination),
               "a scale-up connection stays in its domain");
        connections_.push_back({ends.source, ends.destination, 0, 0, JobId{index}, true});
        continue;
      }
      const GpuId source = cluster.nic_of(ends.source);
      const GpuId destination = cluster.nic_of(ends.destination);
      maker.check_route(ends);
      connections_.push_back({source, destination, outgoing_[index_of(source)]++,
                              incoming_[index_of(destination)]++, JobId{index}, false,
                              tuning == nullptr || tuning->library.splits_pieces(), spec.class_id});
    }
    if (tuning != nullptr && tuning->library.sharp) add_sharp_trees(JobId{index}, topology.planes());
  }
}

void Workload::add_sharp_trees(JobId id, std::uint32_t planes) {
  for (SharpTree& tree : sharp_trees_of(id, *job(id).layout(), planes)) {
    for (const std::vector<JobConnection>& channel : tree.channels) {
      for (const JobConnection each : channel)
        connections_[index_of(global_id(id, each))].sharp_plane = static_cast<std::uint8_t>(tree.plane);
    }
    sharp_trees_.push_back(std::move(tree));
  }
}

Workload Workload::alone(JobId id, const topology::Topology& topology) const {
  Workload result = *this;
  for (std::uint32_t index = 0; index < jobs_.size(); ++index) {
    if (JobId{index} != id && JobId{index} != partner_of(id)) result.take_out(JobId{index}, topology);
  }
  return result;
}

void Workload::take_out(JobId id, const topology::Topology& topology) {
  replace(id, make_flow_job(std::make_shared<const FlowSet>(), topology));
}

void Workload::replace(JobId id, std::shared_ptr<const Job> job) {
  jobs_[index_of(id)].job = std::move(job);
  jobs_[index_of(id)].start = Time();
  if (const auto partner = std::exchange(jobs_[index_of(id)].partner, {}))
    jobs_[index_of(*partner)].partner.reset();
}

Bytes Workload::payload() const {
  Bytes sum;
  for (const Entry& entry : jobs_) sum += entry.job->payload();
  return sum;
}

Time Workload::ideal_end() const {
  Time end;
  for (const Entry& entry : jobs_) end = std::max(end, entry.start + entry.job->ideal_time());
  return end;
}

std::vector<std::vector<GpuId>> Workload::host_groups() const {
  DisjointSets joined(outgoing_.size());
  const auto join = [&](GpuId one, GpuId other) { joined.join(index_of(one), index_of(other)); };
  for (const Entry& entry : jobs_) {
    for (const Endpoints& pair : entry.job->joined_gpus()) join(pair.source, pair.destination);
  }
  for (const Connection& each : connections_) {
    if (each.scale_up) join(each.source, each.destination);
  }
  for (std::uint32_t gpu = 0; gpu < outgoing_.size(); ++gpu) join(GpuId{gpu}, cluster_.nic_of(GpuId{gpu}));
  std::vector<std::vector<GpuId>> groups;
  std::vector<std::size_t> group_of(outgoing_.size());
  for (std::uint32_t gpu = 0; gpu < outgoing_.size(); ++gpu) {
    if (joined.lowest_with(gpu) == gpu) {
      group_of[gpu] = groups.size();
      groups.emplace_back();
    }
    groups[group_of[joined.lowest_with(gpu)]].push_back(GpuId{gpu});
  }
  return groups;
}

}  // namespace weft::workload
