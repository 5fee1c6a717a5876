// What is reported of sampled runs, long faults and weeks of failures.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/report/run/run_record.h"

namespace weft::report {

// Adds `sampling`, and each job's `sampled` and `operations`, to a result's JSON.
void add_long_runs(Value& tree, const RunRecord& run);

// A table that has nothing to show is empty.
std::vector<std::string> long_run_tables(const RunRecord& run);

// The steps of a stretch for each second, as a share of the job's without faults. Empty if that is unknown.
std::optional<double> relative_throughput(const flow::Stretch& stretch, const study::SampledJob& job);
// Empty unless the job trains a model.
std::optional<double> tokens_per_second(const flow::Stretch& stretch, const sim::JobResult& job);

}  // namespace weft::report
