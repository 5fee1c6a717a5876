// Results tell jobs apart by name.
#pragma once

#include <vector>

#include "core/text/value.h"
#include "workload/jobs/job_spec.h"

namespace weft::formats {

// Refuses a name that is given twice, and names the jobs that have none. `tables` are the jobs as written.
void name_jobs(std::vector<workload::JobSpec>& jobs, const std::vector<Value>& tables);

}  // namespace weft::formats
