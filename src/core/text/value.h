// A tree of plain values, each knowing where it was written. TOML is read into it and JSON is written from
// it, so that only two files need those libraries' heavy headers.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"

namespace weft {

struct Entry;

struct Value {
  enum class Kind : std::uint8_t { kNull, kBoolean, kInteger, kReal, kText, kList, kTable };

  // These are out of line because Entry is not complete yet.
  Value();
  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value();

  Value(bool flag);
  Value(std::int64_t number);
  Value(double number);
  Value(std::string words);
  Value(std::string_view words);
  Value(const char* words);
  template <std::integral Integer>
  Value(Integer number) : Value(static_cast<std::int64_t>(number)) {}
  template <class T>
  Value(const std::optional<T>& maybe) : Value(maybe ? Value(*maybe) : Value()) {}

  static Value list();
  static Value table();
  static Value table(std::vector<Entry> entries);

  // Null unless this is a table that has the key.
  const Value* find(std::string_view key) const;
  Value* find(std::string_view key);
  // The same through nested tables, as in "fct_us.p99".
  Value* find_path(std::string_view path);
  // The same, but a null value where there is none.
  const Value& at(std::string_view path) const;
  // Empty unless this is an integer or a real number.
  std::optional<double> number() const;
  // Replaces or appends an entry of a table.
  Value& set(std::string_view key, Value value);
  // Removes an entry of a table, and returns it, or a null value if there was none.
  Value take(std::string_view key);

  // `where` is left out, since the process that receives a value reports no errors about it.
  static void members(auto& self, auto& archive) {
    archive(self.kind, self.integer, self.real, self.text, self.items, self.entries);
  }

  Kind kind = Kind::kNull;
  std::int64_t integer = 0;  // 0 or 1 for a boolean
  double real = 0;
  std::string text;  // also how a value of another kind was typed on the command line, where it may be text
  std::vector<Value> items;
  std::vector<Entry> entries;  // in the order written
  Location where;
};

struct Entry {
  std::string key;
  Value value;

  static void members(auto& self, auto& archive) { archive(self.key, self.value); }
};

Value text_list(const std::vector<std::string>& texts);

// As in TOML, for messages and the reference page. A table is only named.
std::string to_text(const Value& value);

}  // namespace weft
