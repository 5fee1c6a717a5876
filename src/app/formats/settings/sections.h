// The declarations of every setting. Each section has its own file in this folder.
#pragma once

#include <string>

#include "app/formats/settings/record.h"
#include "app/formats/settings/settings.h"
#include "app/formats/traces/trace_job.h"
#include "sim/scenario/scenario.h"

namespace weft::formats {

// Every setting but those of jobs and faults, bound to `scenario`.
Settings bind_scenario(sim::Scenario& scenario);

void declare_cluster(Settings& settings, topology::ClusterSettings& cluster);
// The GPU's keys of [cluster], and [library].
void declare_library(Settings& settings, sim::Scenario& scenario);
void declare_compute(Settings& settings, workload::GpuSpec& gpu);
void declare_fabric(Settings& settings, topology::FabricSettings& fabric);
void declare_transport(Settings& settings, sim::TransportSettings& transport);
void declare_switching(Settings& settings, fabric::SwitchingSettings& switching);
void declare_scheduling(Settings& settings, fabric::SwitchingSettings& switching);

// The keys depend on the classes' names. So every layer of settings must first have added its classes.
void add_classes_named_in(const Value& layer, sim::Scenario& scenario);
void declare_classes(Settings& settings, std::vector<fabric::TrafficClass>& classes);
void declare_sampling(Settings& settings, sim::SamplingSettings& sampling);
void declare_operations(Settings& settings, sim::OperationsSettings& operations);

Type<workload::CollectiveKind> collective_kind();
void declare_tuning(Settings& settings, workload::Tuning& tuning);
void declare_collective(Settings& settings, workload::CollectiveWork& work);
Type<workload::Model> model_type();
void declare_training(Settings& settings, workload::TrainingWork& work);
// A job's `model`, when it is a table.
Settings bind_model(workload::Model& model);

struct JobDraft {
  workload::JobSpec spec;
  std::string file;  // as written; its content is read into `spec` afterwards
  FileJobSettings for_file;
  std::string hosts;  // these two give spec.on afterwards
  std::string hostfile;
};

// Those of a job with a `file` that apply to its content.
void declare_file(Settings& settings, JobDraft& job);

const Record<JobDraft>& job_record();
const Record<fabric::FaultSpec>& fault_record();

// One entry of a job's `flows`.
Settings bind_flow(workload::Flow& flow);

// The text of docs/settings.md.
std::string settings_reference();

}  // namespace weft::formats
