#include "report/json.h"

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

}  // namespace

std::string to_json(const Value& value) {
  return convert(value).dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace weft::report
