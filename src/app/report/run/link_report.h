// The links that stand out, the bottleneck and what was watched, for people and in JSON.
#pragma once

#include <string>
#include <vector>

#include "app/report/run/run_record.h"

namespace weft::report {

// Adds the keys link_summary, bottleneck and, if anything was watched, watch.
void add_link_findings(Value& tree, const RunRecord& run);

// Each is empty if it has nothing to show.
std::string links_table(const RunRecord& run);
std::string watch_table(const std::vector<sim::WatchResult>& watches);
std::string bottleneck_line(const sim::Result& result);

}  // namespace weft::report
