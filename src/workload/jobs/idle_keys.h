// The keys of a job that are set and, given its other keys, change nothing.
#pragma once

#include <string_view>
#include <vector>

#include "workload/jobs/job_spec.h"

namespace weft::workload {

// A clause for each. They are no errors, as a sweep may vary the other keys.
std::vector<std::string_view> idle_keys(const JobSpec& spec);

}  // namespace weft::workload
