// The composer: builds the jobs' whole runs from the times of their operations, following the dependencies in
// their scripts.
#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <vector>

#include "sim/flow/composer/job_progress.h"
#include "sim/flow/composer/traffic.h"
#include "workload/program/job.h"

namespace weft::flow {

struct Interrupted : std::exception {};

// What is to be composed.
struct Request {
  struct Job {
    Time start;
    std::int64_t steps = 0;
  };

  std::vector<Job> jobs;
  std::shared_ptr<const fabric::FaultPlan> faults;
  std::optional<Time> time_limit;
  bool ends_at_failure = false;  // rather than restart the job
  bool traces_ranks = false;
};

// The setup's own jobs, on a fabric without faults.
Request healthy_request(const sim::Setup& setup);

struct Composition {
  struct Job {
    JobProgress progress;
    std::optional<Time> end;
    // By how much that may be wrong: for what the model leaves out, and for the draw of lost packets.
    Time doubt;
    Time chance;
    std::optional<Time> failed_at;  // without a restart
    Time waited_for_checkpoints;
    std::int64_t steps_walked = 0;  // the others were extrapolated from these
    // If it has not ended: an operation whose packets were being lost, and the fault that took them.
    std::optional<ExchangeId> stuck;
    std::optional<fabric::FaultIndex> culprit;
    std::vector<Time> compute_by_rank;              // in all steps, those that restarts undid among them
    std::vector<workload::RankTimeline> timelines;  // of the steps that were walked
    std::vector<workload::Transfer> transfers;      // of a job of flows
  };

  TrafficRecord traffic;
  std::vector<Job> jobs;
  Time end;
  bool met_time_limit = false;
  std::map<Phase, PhaseUse> phases;

  // By each of the exchange's communicators, in all of its job's steps.
  std::int64_t times_run(const Sites& sites, ExchangeId exchange, const Request& request) const;
};

// `corrections` must outlive the result. Throws Interrupted.
Composition compose(Sites& sites, const Corrections& corrections, const Request& request,
                    const std::atomic<bool>* interrupt);

// An empty record for the setup's jobs.
TrafficRecord make_record(const sim::Setup& setup);

}  // namespace weft::flow
