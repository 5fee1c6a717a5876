// Values to JSON and back.
#pragma once

#include <string>

#include "core/text/value.h"
#include "core/units.h"

namespace weft::report {

inline constexpr int kFormat = 1;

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
