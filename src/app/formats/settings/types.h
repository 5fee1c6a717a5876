// The types that a setting can have: how each is read, checked, written back and described.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "app/formats/settings/schema.h"
#include "app/formats/text/input_limits.h"
#include "app/formats/text/names.h"
#include "core/ids.h"
#include "core/period.h"
#include "core/text/value.h"
#include "core/units.h"

namespace weft::formats {

template <class T>
struct Type {
  std::string description;  // "a whole number from 1 to 8"
  // Throws an InputError without a location, or a LocatedError if it knows a better one than the value's.
  std::function<T(const Value&)> read;
  std::function<Value(const T&)> write;
  std::function<Value()> schema;  // without one, an editor accepts any value
};

[[noreturn]] void reject(const Value& found, std::string_view expected);

Type<bool> boolean();
Type<std::string> text(std::string_view description);
Type<std::uint32_t> whole(std::uint32_t min, std::uint32_t max);
Type<std::uint64_t> any_whole();
Type<GpuId> gpu();
Type<double> real(double min, double max);
Type<double> fraction();
Type<Time> duration(Time min = Time(), Time max = kMaxTime);
Type<Period> long_period(Period min, Period max);
Type<Bytes> size(Bytes min = Bytes(), Bytes max = kMaxTransfer);
Type<Bytes> power_of_two_size(Bytes min, Bytes max);
Type<Rate> rate(Rate min = kMinRate, Rate max = kMaxRate);

// The position of `value` among `words`, in any letter case.
std::size_t position_among(const Names& words, const Value& value);

template <class T>
Type<T> choice(const std::vector<std::pair<std::string, T>>& options) {
  Names words;
  for (const auto& option : options) words.push_back(option.first);
  return {either(words), [=](const Value& value) { return options[position_among(words, value)].second; },
          [=](const T& chosen) {
            for (const auto& [word, meaning] : options) {
              if (meaning == chosen) return Value(word);
            }
            fail_invariant("a setting's value has no name");
          },
          [=] { return schema::one_word_of(words); }};
}

// The `name` of one of the entries of a table.
Type<std::string> name_among(const auto& table) {
  std::vector<std::pair<std::string, std::string>> names;
  names.reserve(table.size());
  for (const auto& entry : table) names.emplace_back(entry.name, entry.name);
  return choice(names);
}

// A single value stands for a list of one.
template <class T>
Type<std::vector<T>> list_of(const Type<T>& item, std::size_t min_count, std::size_t max_count) {
  const auto read = [=](const Value& value) {
    const std::vector<Value> items = value.kind == Value::Kind::kList ? value.items : std::vector{value};
    if (items.size() < min_count || items.size() > max_count) {
      reject(value, min_count == max_count ? fmt::format("a list of {} values", min_count)
                                           : fmt::format("{} to {} values", min_count, max_count));
    }
    std::vector<T> list;
    list.reserve(items.size());
    for (const Value& each : items) list.push_back(item.read(each));
    return list;
  };
  const auto write = [=](const std::vector<T>& list) {
    if (list.size() < min_count) return Value();
    Value value = Value::list();
    for (const T& each : list) value.items.push_back(item.write(each));
    return value;
  };
  const auto shape = [of_item = item.schema, min_count, max_count] {
    const Value one = of_item ? of_item() : Value::table();
    const Value list = schema::list_of(one, min_count, max_count);
    return min_count > 1 ? list : schema::any_of({one, list});
  };
  return {fmt::format("{}, or a list of them", item.description), read, write, shape};
}

}  // namespace weft::formats
