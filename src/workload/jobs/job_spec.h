// A job as the user describes it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "core/ids.h"
#include "core/units.h"
#include "workload/flows/flow_set.h"
#include "workload/flows/poisson.h"
#include "workload/jobs/kv_cache.h"
#include "workload/library/collective.h"
#include "workload/placement/placement.h"
#include "workload/ranks/pace.h"
#include "workload/traces/trace.h"
#include "workload/training/training.h"

namespace weft::workload {

// Flows listed in the scenario or read from a file. They reserve no GPU.
struct ListedFlows {
  std::shared_ptr<const FlowSet> set;
};

// Every GPU of the job sends to one other and receives from one other.
struct Permutation {
  Bytes size;
};

// Every other GPU of the job sends to its first.
struct Incast {
  Bytes size;
};

struct SweepPoint {
  Bytes size;
  std::optional<Time> measured;  // on a real cluster
};

// One collective on all the job's GPUs.
struct CollectiveWork {
  Collective collective;
  std::uint32_t iterations = 1;
  Tuning tuning;
  std::optional<Bytes> sweep_from;  // the smallest of the sizes that a study is to run too
  std::uint32_t sweep_factor = 2;
  std::vector<SweepPoint> listed;  // or a sweep of exactly these rising sizes, the last being its own
  std::vector<double>
      shares;  // of an uneven all-to-all: the sizes of the ranks' parts, in proportion and in turn
};

struct TraceWork {
  std::shared_ptr<const Trace> trace;
  Replay replay;
  Tuning tuning;
};

// What add_checkpoint_jobs() derives from a training job.
struct CheckpointWork {
  JobId of{};
  Bytes size;  // of one checkpoint
  std::uint32_t iterations = 1;
  bool starts_itself = false;  // and not when the training job's ranks come to it
};

struct JobSpec {
  std::string name;
  Time start;
  std::optional<std::uint32_t> gpus;  // default: all that are free
  std::vector<GpuId> on;              // or exactly these
  std::variant<ListedFlows, Permutation, Incast, Poisson, CollectiveWork, TrainingWork, TraceWork,
               KvCacheWork, CheckpointWork>
      work;
  std::string class_name = "default";
  ClassId class_id = kDefaultClass;  // which follows from that

  // These two are the scenario's, and not settings of the job.
  std::vector<Straggler> stragglers;
  std::optional<std::vector<Rank>> traced_ranks;  // an empty list asks for the usual ones
};

// How often the job repeats its step. Null for work that has no such setting.
template <class Spec>
auto* iterations_of(Spec& spec) {
  auto* training = std::get_if<TrainingWork>(&spec.work);
  auto* collective = std::get_if<CollectiveWork>(&spec.work);
  auto* checkpoints = std::get_if<CheckpointWork>(&spec.work);
  if (training != nullptr) return &training->iterations;
  if (checkpoints != nullptr) return &checkpoints->iterations;
  return collective != nullptr ? &collective->iterations : nullptr;
}

// What the job asks of the library. Null for work that uses none.
template <class Spec>
auto* tuning_of(Spec& spec) {
  auto* training = std::get_if<TrainingWork>(&spec.work);
  auto* collective = std::get_if<CollectiveWork>(&spec.work);
  auto* trace = std::get_if<TraceWork>(&spec.work);
  if (training != nullptr) return &training->tuning;
  if (collective != nullptr) return &collective->tuning;
  return trace != nullptr ? &trace->tuning : nullptr;
}

inline std::uint32_t steps_of(const JobSpec& spec) {
  const std::uint32_t* iterations = iterations_of(spec);
  return iterations != nullptr ? *iterations : 1;
}

// What each job asks of the placement.
std::vector<GpuRequest> gpu_requests(std::span<const JobSpec> jobs);

// The GPUs that the jobs need the cluster to have, if they all say.
std::optional<std::uint32_t> gpus_needed(std::span<const JobSpec> jobs);

}  // namespace weft::workload
