// The figures by which collectives and training jobs are judged.
#pragma once

#include <cstdint>

#include "sim/result/result.h"
#include "workload/jobs/job_spec.h"

namespace weft::sim {

// Fills in those that apply to the job's kind of work, from its time and its GPUs' time.
void add_job_metrics(JobResult& job, const workload::JobSpec& spec, std::uint32_t gpus);

}  // namespace weft::sim
