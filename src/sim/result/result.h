// What a run measured. There is no wall-clock figure, so equal scenarios give equal results.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/counters.h"
#include "core/ids.h"
#include "core/units.h"
#include "network/fabric/faults/fault_spec.h"
#include "network/fabric/scheduled/stats.h"
#include "sim/result/cause.h"
#include "sim/result/link_result.h"
#include "sim/result/watch_result.h"
#include "workload/program/rank_timeline.h"
#include "workload/training/training.h"

namespace weft::sim {

enum class Status : std::uint8_t {
  kFinished,
  kFailed,   // a connection gave up
  kStalled,  // nothing can progress
  kTimeLimit,
  kInterrupted,
};

struct FabricSummary {
  std::uint32_t gpus = 0;
  std::uint32_t planes = 0;
  std::uint32_t tiers = 0;
  std::uint64_t switches = 0;
  std::uint64_t links = 0;
  std::uint32_t storage_nodes = 0;

  bool operator==(const FabricSummary&) const = default;
};

struct FlowResult {
  JobId job{};
  GpuId source{};
  GpuId destination{};
  Bytes size;
  std::optional<Time> start;     // empty if it never started
  std::optional<Time> received;  // when the receiver had the last byte
  std::optional<Time> end;       // when the sender had the last acknowledgement
  Time ideal;                    // the payload at the slower NIC's rate
  bool scale_up = false;
  bool operator==(const FlowResult&) const = default;
};

struct CompletionTimes {
  Time min, mean, p50, p99, max;
  bool operator==(const CompletionTimes&) const = default;
};

struct Percentiles {
  Time p50, p99, p999, max;

  bool operator==(const Percentiles&) const = default;
};

// Flows of neighbouring sizes, and their completion times over those in an empty network.
struct SizeGroup {
  Bytes largest;
  std::uint64_t flows = 0;
  double p50 = 0, p95 = 0, p99 = 0;

  bool operator==(const SizeGroup&) const = default;
};

struct CollectiveResult {
  workload::CollectiveKind kind{};
  Bytes size;
  std::uint32_t gpus = 0;
  Time time;  // of one iteration
  // In GB/s, as nccl-tests defines them.
  double algbw = 0;
  double busbw = 0;
  std::optional<Time> measured;            // what a log says that it took on a real cluster
  std::optional<workload::Choice> choice;  // empty with the ideal library, or where nothing is sent
  bool operator==(const CollectiveResult&) const = default;
};

// By what share the simulated time is above the measured one.
inline std::optional<double> error_of(const CollectiveResult& result) {
  return result.measured ? std::optional(ratio(result.time, *result.measured) - 1) : std::nullopt;
}

struct TrainingResult {
  workload::TrainingShape shape;
  Time step_time;
  workload::GpuTime gpu_time;  // in one step
  std::optional<double> days_to_train;
  double tflops_per_gpu = 0;  // without recomputation
  std::optional<double> mfu;  // that, over the GPU's peak
  bool operator==(const TrainingResult&) const = default;
};

// The GPU that computes longest, for which the others wait.
struct SlowestGpu {
  GpuId gpu{};
  Time compute;
  bool operator==(const SlowestGpu&) const = default;
};

// Compute, as a share of the job's time, and of compute and exposed communication together.
struct Utilization {
  double of_time = 0;
  double without_idle = 0;
  bool operator==(const Utilization&) const = default;
};

// The mean time from the post of a transfer between NICs to its acknowledgement, in four parts.
struct TransferTime {
  std::uint64_t transfers = 0;
  Time host;  // in the sender: behind other transfers, or held by a window, a pacer or a pause
  Time wire;  // what it would take in an empty network
  Time queueing;
  Time retransmission;

  Time total() const { return host + wire + queueing + retransmission; }
  bool operator==(const TransferTime&) const = default;
};

struct JobResult {
  std::string name;
  Status status = Status::kFinished;
  Time start;
  std::optional<Time>
      time;    // from its start to the end of its last transfer or compute; empty if it did not finish
  Time ideal;  // a lower bound on `time`, the same for every design
  Bytes bytes;
  std::uint64_t flows = 0;
  std::uint64_t finished_flows = 0;
  std::optional<CompletionTimes> fct;         // over the finished flows
  Bytes scale_up_bytes;                       // the part of `bytes` that took the scale-up network
  std::optional<workload::GpuTime> gpu_time;  // the mean over its ranks, if it has any and finished
  std::string hang_reason;                    // why it cannot finish, if that is not the network's fault
  // Each only for a finished job to which it applies.
  std::optional<CollectiveResult> collective;
  std::optional<TrainingResult> training;
  std::optional<Utilization> utilization;
  std::optional<TransferTime> transfer_time;
  std::optional<SlowestGpu> slowest_gpu;  // unless all compute alike
  std::vector<workload::RankTimeline> timelines;
  std::optional<Percentiles> packet_latency;   // one way; empty unless data packets were simulated
  std::optional<Percentiles> request_latency;  // of KV caches, if all have arrived
  std::vector<SizeGroup> slowdown_by_size;     // empty unless it has plain flows of several sizes
  bool operator==(const JobResult&) const = default;
};

// Payload that reached its receiver for the first time, in equal steps from time zero.
struct Timeline {
  Time step;
  std::vector<std::vector<Bytes>> delivered;  // by job, then by step; all of one length
  bool operator==(const Timeline&) const = default;
};

struct FaultResult {
  fabric::FaultKind kind{};
  Time at;
  std::optional<Time> until;
  std::vector<std::string> elements;  // the links, switch or plane hit, by name
  std::uint64_t links = 0;
  double capacity_share = 0;      // of the bandwidth of the tier of links that it hit hardest
  double nic_capacity_share = 0;  // of the rate of the NIC that it hit hardest
  std::uint64_t packets_lost = 0;
  std::uint64_t connections_touched = 0;
  // From `at` until goodput was back at its rate; empty if it never was, or had no steady rate before.
  std::optional<Time> recovery;
  bool operator==(const FaultResult&) const = default;
};

struct Result {
  Status status = Status::kFinished;
  std::string diagnosis;  // unless finished: which transfer, waiting for what, behind which fault
  Time time;              // the end of the last job, or when the run was given up
  FabricSummary fabric;
  std::vector<JobResult> jobs;
  Counters counters;
  std::optional<fabric::SchedulingStats> scheduling;  // of DDC and GSE
  std::vector<FaultResult> faults;
  std::vector<std::string>
      notes;  // what a reader must know, such as what a topology file took from the design
  std::vector<FlowResult> flows;
  std::vector<LinkResult> links;  // only if RunOptions::list_links
  Timeline timeline;
  LinkSummary link_summary;
  Bottleneck bottleneck;
  std::vector<WatchResult> watches;  // as in RunOptions::watches
  bool operator==(const Result&) const = default;
};

}  // namespace weft::sim
