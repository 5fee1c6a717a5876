// A training job's checkpoints, as a job of their own: each of its GPUs writes its share to a storage node.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "network/topology/topology.h"
#include "workload/jobs/job_spec.h"
#include "workload/program/job.h"

namespace weft::workload {

// Gives each training job that has checkpoints the job that writes them, after all the user's jobs. Throws a
// SettingError.
void add_checkpoint_jobs(std::vector<JobSpec>& jobs, const topology::ClusterSettings& cluster);

// `gpus` are those of the training job, by rank.
std::unique_ptr<Job> make_checkpoint_job(const CheckpointWork& work, std::span<const GpuId> gpus,
                                         const topology::Topology& topology);

}  // namespace weft::workload
