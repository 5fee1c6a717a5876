// Results as CSV. docs/results.md describes every column.
#pragma once

#include <iosfwd>
#include <string>
#include <string_view>

#include "app/report/run/run_record.h"

namespace weft::report {

// The user's text as a cell that a spreadsheet will not run as a formula.
std::string csv_cell(std::string_view text);

void write_flows_csv(std::ostream& out, const RunRecord& run);
void write_links_csv(std::ostream& out, const RunRecord& run);
void write_watch_csv(std::ostream& out, const RunRecord& run);
void write_throughput_csv(std::ostream& out, const RunRecord& run);
void write_timeline_csv(std::ostream& out, const RunRecord& run);

}  // namespace weft::report
