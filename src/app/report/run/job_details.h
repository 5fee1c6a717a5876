// What is reported of collectives, training jobs and studies, beyond what every job has.
#pragma once

#include <string>
#include <vector>

#include "app/report/output/text_table.h"
#include "app/report/run/run_record.h"

namespace weft::report {

// Adds these details to a job's entry in the JSON.
void add_job_details(Value& tree, const sim::JobResult& job, const study::JobStudy& study);

// The tables that follow the table of jobs. One that has nothing to show is empty.
std::vector<std::string> job_detail_tables(const RunRecord& run);

// "174.6 billion parameters, 64 replicas, ...".
std::string describe(const workload::TrainingShape& shape);

}  // namespace weft::report
