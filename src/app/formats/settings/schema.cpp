#include "app/formats/settings/schema.h"

#include <algorithm>
#include <set>

#include "app/formats/settings/sections.h"

namespace weft::formats {
namespace schema {
namespace {

Value list_with(std::vector<Value> items) {
  Value list = Value::list();
  list.items = std::move(items);
  return list;
}

Value closed_table() {
  return Value::table({{"type", "object"}, {"additionalProperties", false}, {"properties", Value::table()}});
}

Value& properties_of(Value& table) { return *table.find("properties"); }

// The schema of "a.b.c" within a table's. It is null at first, and the tables above it are made.
Value& place_of(Value& table, std::string_view key) {
  const std::size_t dot = key.find('.');
  const std::string_view name = key.substr(0, dot);
  Value* inner = properties_of(table).find(name);
  const bool is_last = dot == std::string_view::npos;
  if (inner == nullptr) inner = &properties_of(table).set(name, is_last ? Value() : closed_table());
  return is_last ? *inner : place_of(*inner, key.substr(dot + 1));
}

Value described(Value value, std::string_view help) {
  value.set("description", help);
  return value;
}

std::string hint_for(const Setting& setting) {
  return fmt::format("{}. Takes {}.{}", setting.help, setting.type,
                     setting.empty_means.empty() ? "" : fmt::format(" Default: {}.", setting.empty_means));
}

Value of_setting(const Setting& setting) {
  Value value = described(setting.schema ? setting.schema() : Value::table(), hint_for(setting));
  if (setting.is_required || !setting.empty_means.empty()) return value;
  const Value usual = setting.write();
  if (usual.kind != Value::Kind::kNull)
    value.set("default", usual.items.size() == 1 ? usual.items[0] : usual);
  return value;
}

Names required_keys(const Settings& settings) {
  Names keys;
  for (const Setting& setting : settings.all()) {
    if (setting.is_required) keys.push_back(setting.key);
  }
  return keys;
}

// The keys of all the forms of a record. Forms may give one key different meanings.
class KeysOfForms {
 public:
  void add(const Settings& settings) {
    for (const Setting& setting : settings.all()) {
      if (!seen_.insert(setting.key + ' ' + hint_for(setting)).second) continue;
      Value& place = place_of(table_, setting.key);
      if (place.kind == Value::Kind::kNull) place = any_of({});
      place.find("anyOf")->items.push_back(of_setting(setting));
    }
  }

  const Value& table() const { return table_; }

 private:
  Value table_ = closed_table();
  std::set<std::string> seen_;
};

// What a table needs to have this form, and which keys of its rivals it must not have.
Value form_condition(const Marker& marker, const Settings& own, const std::vector<Settings>& rivals) {
  Names required = required_keys(own);
  if (std::ranges::count(required, marker.key) == 0) required.emplace_back(marker.key);
  Value limits = Value::table();
  if (!marker.word.empty()) limits.set(marker.key, one_word_of({std::string(marker.word)}));
  for (const Settings& rival : rivals) {
    for (const Setting& setting : rival.all()) {
      if (own.find(setting.key) == nullptr) limits.set(setting.key, false);
    }
  }
  return Value::table({{"required", text_list(required)}, {"properties", limits}});
}

template <class Owner>
Value list_of_records(const Record<Owner>& record) {
  KeysOfForms keys;
  Owner owner;
  Settings common;
  record.declare_common(common, owner);
  keys.add(common);
  Value conditions = Value::list();
  for (const auto& group : record.groups) {
    std::vector<Owner> owners(group.size());
    std::vector<Settings> forms(group.size());
    for (std::size_t i = 0; i < group.size(); ++i) {
      Record<Owner>::declare(group[i], forms[i], owners[i]);
      keys.add(forms[i]);
    }
    Value choices = Value::list();
    for (std::size_t i = 0; i < group.size(); ++i) {
      choices.items.push_back(form_condition(group[i].marker, forms[i], forms));
    }
    conditions.items.push_back(Value::table({{"anyOf", choices}}));
  }
  Value table = keys.table();
  table.set("allOf", std::move(conditions));
  return list_of(std::move(table), 0, kMaxRecords);
}

// A design or a GPU has the scenario's own sections, so it only refers to them.
Value presets_like(const Value& scenario, std::string_view base_help, std::string_view help) {
  Value design = closed_table();
  place_of(design, "base") = described(of_kinds({"string"}), base_help);
  for (const Entry& entry : scenario.at("properties").entries) {
    if (entry.key != "design")
      place_of(design, entry.key) = Value::table({{"$ref", "#/properties/" + entry.key}});
  }
  return described(Value::table({{"type", "object"}, {"additionalProperties", design}}), help);
}

}  // namespace

Value of_kinds(std::initializer_list<std::string_view> kinds) {
  return Value::table(
      {{"type", kinds.size() == 1 ? Value(*kinds.begin()) : text_list({kinds.begin(), kinds.end()})}});
}

Value in_range(Value kinds, Value min, Value max) {
  kinds.set("minimum", std::move(min));
  kinds.set("maximum", std::move(max));
  return kinds;
}

Value one_word_of(const Names& words) { return Value::table({{"enum", text_list(words)}}); }

Value path_of_model() { return Value::table({{"type", "string"}, {"pattern", R"(/|\.[jJ][sS][oO][nN])"}}); }

Value any_of(std::initializer_list<Value> alternatives) {
  return Value::table({{"anyOf", list_with(alternatives)}});
}

Value list_of(Value item, std::size_t min_count, std::size_t max_count) {
  return Value::table(
      {{"type", "array"}, {"items", std::move(item)}, {"minItems", min_count}, {"maxItems", max_count}});
}

Value table_of(const Settings& settings) {
  Value table = closed_table();
  for (const Setting& setting : settings.all()) place_of(table, setting.key) = of_setting(setting);
  if (const Names keys = required_keys(settings); !keys.empty()) table.set("required", text_list(keys));
  return table;
}

Value table_of(const Settings& settings, std::string_view key, Value value, std::string_view help) {
  Value table = table_of(settings);
  place_of(table, key) = described(std::move(value), help);
  return table;
}

}  // namespace schema

Value scenario_schema() {
  sim::Scenario scenario;
  scenario.classes.front().name = "any";
  Value body = schema::table_of(bind_scenario(scenario));
  Value& classes = schema::place_of(body, "classes");
  classes = Value::table({{"type", "object"},
                          {"additionalProperties", schema::place_of(classes, "any")},
                          {"description", "Classes of traffic, by name"}});
  Value designs = schema::presets_like(body, "The design that this one changes",
                                       "Designs of your own, or changes to built-in ones, by name");
  Value gpus = schema::presets_like(body, "The GPU that this one changes",
                                    "GPUs of your own, or changes to built-in ones, by name");
  schema::place_of(body, "gpus") = std::move(gpus);
  schema::place_of(body, "designs") = std::move(designs);
  schema::place_of(body, "job") = schema::list_of_records(job_record());
  schema::place_of(body, "fault") = schema::list_of_records(fault_record());
  Value whole =
      Value::table({{"$schema", "http://json-schema.org/draft-07/schema#"}, {"title", "Weft scenario"}});
  for (Entry& entry : body.entries) whole.entries.push_back(std::move(entry));
  return whole;
}

}  // namespace weft::formats
