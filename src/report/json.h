// Results as JSON. docs/results.md describes every key.
#pragma once

#include <string>

#include "core/value.h"
#include "report/run_record.h"

namespace weft::report {

Value result_tree(const RunRecord& run);

// Keys keep their order, and bytes that are not UTF-8 become U+FFFD.
std::string to_json(const Value& value);

}  // namespace weft::report
