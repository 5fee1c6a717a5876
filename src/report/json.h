// Results as JSON. docs/results.md describes every key.
#pragma once

#include <string>

#include "core/value.h"
#include "report/run_record.h"

namespace weft::report {

inline constexpr int kFormat = 1;

Value result_tree(const RunRecord& run);

// Parts of it.
Value fabric_tree(const sim::FabricSummary& fabric);
Value counters_tree(const Counters& counters);
Value scheduling_tree(const std::optional<fabric::SchedulingStats>& stats);
Value fault_tree(const sim::FaultResult& fault);

inline Value microseconds(std::optional<Time> time) { return time ? Value(time->in_us()) : Value(); }

template <class Item, class Convert>
Value list_of(const std::vector<Item>& items, Convert convert) {
  Value list = Value::list();
  for (const Item& item : items) list.items.push_back(convert(item));
  return list;
}

// Keys keep their order, and bytes that are not UTF-8 become U+FFFD.
std::string to_json(const Value& value);
std::string to_compact_json(const Value& value);

// A null value unless the text is JSON.
Value from_json(std::string_view text);

}  // namespace weft::report
