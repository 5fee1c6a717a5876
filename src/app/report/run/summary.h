// The result of a run, for people.
#pragma once

#include <string>

#include "app/report/run/run_record.h"

namespace weft::report {

// "1,024 GPUs, 8 planes, 2 tiers, 512 switches, 16,384 links".
std::string describe(const sim::FabricSummary& fabric);

std::string summary(const RunRecord& run);

// The counters that are not zero, in two columns.
std::string counters_table(const Counters& counters,
                           const std::optional<fabric::SchedulingStats>& scheduling);
// Without jobs there are no connections and no recovery to show.
std::string faults_table(const std::vector<sim::FaultResult>& faults, bool with_jobs = true);

std::string notes_text(const std::vector<std::string>& notes);

}  // namespace weft::report
