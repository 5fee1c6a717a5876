// A result as a tree of values. docs/results.md describes every key.
#pragma once

#include "app/report/run/run_record.h"
#include "core/text/value.h"

namespace weft::report {

Value result_tree(const RunRecord& run);

// Parts of a result, which other reports share.
Value fabric_tree(const sim::FabricSummary& fabric);
Value counters_tree(const Counters& counters);
Value scheduling_tree(const std::optional<fabric::SchedulingStats>& stats);
Value fault_tree(const sim::FaultResult& fault);

}  // namespace weft::report
