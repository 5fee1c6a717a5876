#include "core/text/value.h"

#include <fmt/core.h>

#include <utility>

#include "core/text/text.h"

namespace weft {

Value::Value() = default;
Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value& Value::operator=(const Value& other) = default;
Value& Value::operator=(Value&& other) noexcept = default;
Value::~Value() = default;

Value::Value(bool flag) : kind(Kind::kBoolean), integer(flag ? 1 : 0) {}
Value::Value(std::int64_t number) : kind(Kind::kInteger), integer(number) {}
Value::Value(double number) : kind(Kind::kReal), real(number) {}
Value::Value(std::string words) : kind(Kind::kText), text(std::move(words)) {}
Value::Value(std::string_view words) : Value(std::string(words)) {}
Value::Value(const char* words) : Value(std::string(words)) {}

Value Value::list() {
  Value value;
  value.kind = Kind::kList;
  return value;
}

Value Value::table() { return table({}); }

Value Value::table(std::vector<Entry> entries) {
  Value value;
  value.kind = Kind::kTable;
  value.entries = std::move(entries);
  return value;
}

const Value* Value::find(std::string_view key) const {
  for (const Entry& entry : entries) {
    if (entry.key == key) return &entry.value;
  }
  return nullptr;
}

Value* Value::find(std::string_view key) { return const_cast<Value*>(std::as_const(*this).find(key)); }

Value* Value::find_path(std::string_view path) {
  Value* value = this;
  for (const std::string_view key : split(path, '.')) {
    if (value != nullptr) value = value->find(key);
  }
  return value;
}

const Value& Value::at(std::string_view path) const {
  static const Value kNothing;
  const Value* found = const_cast<Value*>(this)->find_path(path);
  return found != nullptr ? *found : kNothing;
}

std::optional<double> Value::number() const {
  if (kind == Kind::kInteger) return static_cast<double>(integer);
  return kind == Kind::kReal ? std::optional(real) : std::nullopt;
}

Value& Value::set(std::string_view key, Value value) {
  if (Value* old = find(key)) return *old = std::move(value);
  entries.push_back({std::string(key), std::move(value)});
  return entries.back().value;
}

Value Value::take(std::string_view key) {
  Value* found = find(key);
  if (found == nullptr) return {};
  Value value = std::move(*found);
  std::erase_if(entries, [&](const Entry& entry) { return entry.key == key; });
  return value;
}

Value text_list(const std::vector<std::string>& texts) {
  Value list = Value::list();
  list.items.assign(texts.begin(), texts.end());
  return list;
}

std::string to_text(const Value& value) {
  switch (value.kind) {
    case Value::Kind::kNull:
      return "nothing";
    case Value::Kind::kBoolean:
      return value.integer != 0 ? "true" : "false";
    case Value::Kind::kInteger:
      return std::to_string(value.integer);
    case Value::Kind::kReal:
      return fmt::format("{}", value.real);
    case Value::Kind::kText:
      return in_quotes(value.text);
    case Value::Kind::kTable:
      return "a table";
    case Value::Kind::kList:
      break;
  }
  if (value.items.size() > 8) return fmt::format("a list of {}", value.items.size());
  std::string items;
  for (const Value& item : value.items) items.append(items.empty() ? "" : ", ").append(to_text(item));
  return fmt::format("[{}]", items);
}

}  // namespace weft
