#include "app/report/output/json.h"

#include <nlohmann/json.hpp>

namespace weft::report {
namespace {

using Json = nlohmann::ordered_json;

Json convert(const Value& value) {
  Json json;
  switch (value.kind) {
    case Value::Kind::kNull:
      break;
    case Value::Kind::kBoolean:
      return value.integer != 0;
    case Value::Kind::kInteger:
      return value.integer;
    case Value::Kind::kReal:
      return value.real;
    case Value::Kind::kText:
      return value.text;
    case Value::Kind::kList:
      json = Json::array();
      for (const Value& item : value.items) json.push_back(convert(item));
      break;
    case Value::Kind::kTable:
      json = Json::object();
      for (const Entry& entry : value.entries) json[entry.key] = convert(entry.value);
      break;
  }
  return json;
}

Value convert(const Json& json, int depth) {
  constexpr int kDeepest = 64;
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<std::int64_t>();
  if (json.is_number()) return json.get<double>();
  if (json.is_string()) return json.get<std::string>();
  if (!json.is_structured() || depth == kDeepest) return {};
  Value value = json.is_array() ? Value::list() : Value::table();
  for (const auto& item : json.items()) {
    if (json.is_array()) {
      value.items.push_back(convert(item.value(), depth + 1));
    } else {
      value.entries.push_back({item.key(), convert(item.value(), depth + 1)});
    }
  }
  return value;
}

}  // namespace

std::string to_compact_json(const Value& value) {
  return convert(value).dump(-1, ' ', false, Json::error_handler_t::replace);
}

Value from_json(std::string_view text) { return convert(Json::parse(text, nullptr, false), 0); }

std::string to_json(const Value& value) {
  return convert(value).dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace weft::report
