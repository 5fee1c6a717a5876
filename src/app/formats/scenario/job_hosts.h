// A job's `hosts` and `hostfile`: its servers by the names that their site gives them.
#pragma once

#include "app/formats/text/warnings.h"
#include "core/text/value.h"
#include "sim/scenario/scenario.h"

namespace weft::formats {

// Sets the job's `on`, if it has one of the two. `table` is the job as the user wrote it.
void put_on_hosts(workload::JobSpec& job, const std::string& hosts, const Value& table,
                  const sim::Scenario& scenario, Warnings& warnings);

}  // namespace weft::formats
