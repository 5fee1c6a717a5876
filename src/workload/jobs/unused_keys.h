// Finds the keys of a job that are set but, given its other keys, change nothing.
#pragma once

#include <string_view>
#include <vector>

#include "workload/jobs/job_spec.h"

namespace weft::workload {

// Returns a warning for each. They are not errors, as a sweep may vary the other keys.
std::vector<std::string_view> unused_keys(const JobSpec& spec);

}  // namespace weft::workload
