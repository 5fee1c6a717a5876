// The figures by which collectives and training jobs are judged.
#pragma once

#include "sim/scenario/setup.h"
#include "workload/jobs/job_spec.h"
#include "workload/program/job.h"

namespace weft::sim {

// Lists a job's transfers in the result, whose time then covers them, and gives the job their completion
// times.
void add_flows(Result& result, JobResult& job, const Setup& setup, JobId id,
               std::span<const workload::Transfer> transfers);

// Fills in those that apply to the job's kind of work, from its time and its GPUs' time.
void add_job_metrics(JobResult& job, const workload::JobSpec& spec, const workload::Job& placed,
                     std::span<const Time> compute_by_rank);

}  // namespace weft::sim
