// Settings bound to the fields of one object. A setting is declared once, by a call of add(); reading, --set,
// messages, the settings in a result, the reference page and the JSON Schema all work from that.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "app/formats/settings/types.h"
#include "core/text/value.h"

namespace weft::sim {
struct Scenario;
}

namespace weft::formats {

// What must hold of a prepared scenario for a setting to have any effect.
struct Condition {
  std::string_view words;  // they follow "applies only"
  bool (*holds)(const sim::Scenario&);
};

struct Setting {
  std::string key;  // "switching.ecn.kmin"
  std::string type;
  std::string help;
  std::function<void(const Value&)> read;  // a null value restores the default
  std::function<Value()> write;            // null while the field is empty
  std::function<Value()> schema;
  std::string empty_means;
  bool is_required = false;
  std::vector<Condition> conditions;  // the broadest first

  // What holds while the field is empty, in words.
  Setting& otherwise(std::string_view meaning) {
    empty_means = meaning;
    return *this;
  }
  Setting& only(const Condition& condition) {
    conditions.push_back(condition);
    return *this;
  }
  void required() { is_required = true; }
};

// What the user wrote for each key, and where: "fabric.planes", "job.0.size".
using Origins = std::map<std::string, Value, std::less<>>;

class Settings {
 public:
  // `section` is "job" for the settings of a job, and empty for those of the scenario itself.
  explicit Settings(std::string_view section = {}) : section_(section) {}

  // The field must outlive this object, and its present value is its default.
  template <class T>
  Setting& add(std::string_view key, T& field, const Type<T>& type, std::string_view help) {
    const auto read = [&field, type, initial = field](const Value& value) {
      field = value.kind == Value::Kind::kNull ? initial : type.read(value);
    };
    return add(key, type.description, help, read, [&field, type] { return type.write(field); }, type.schema);
  }

  template <class T>
  Setting& add(std::string_view key, std::optional<T>& field, const Type<T>& type, std::string_view help) {
    const auto read = [&field, type](const Value& value) {
      field = value.kind == Value::Kind::kNull ? std::nullopt : std::optional(type.read(value));
    };
    return add(
        key, type.description, help, read, [&field, type] { return field ? type.write(*field) : Value(); },
        type.schema);
  }

  // A setting with one value, which therefore needs no field.
  Setting& add_fixed(std::string_view key, std::string_view word, std::string_view help);

  // Gives the condition to every setting that `declare` adds.
  template <class Declare>
  void only(const Condition& condition, Declare declare) {
    const std::size_t first = settings_.size();
    declare();
    for (Setting& setting : std::span(settings_).subspan(first))
      setting.conditions.insert(setting.conditions.begin(), condition);
  }

  // A key that another reader takes out first. It is only offered when a name is misspelt.
  void mention(std::string_view key) { mentioned_.emplace_back(key); }

  // Sets the fields that `table` names. Each value goes into `origins`, if given, as `prefix` and its key.
  void read(const Value& table, Origins* origins = nullptr, std::string_view prefix = {}) const;
  // Throws unless every key of `table` is declared.
  void check_keys(const Value& table) const;

  // Every field, as nested tables that read() takes back.
  Value write() const;

  const Setting* find(std::string_view key) const;
  const std::vector<Setting>& all() const { return settings_; }

 private:
  using Visitor = std::function<void(const Setting&, const Value&)>;

  Setting& add(std::string_view key, std::string_view type, std::string_view help,
               std::function<void(const Value&)> read, std::function<Value()> write,
               std::function<Value()> schema);
  void visit(const Value& table, const std::string& path, const Visitor& visitor) const;
  void read_one(const Setting& setting, const Value& value) const;
  Names keys_below(const std::string& path) const;
  [[noreturn]] void reject_key(const std::string& key, const Value& value) const;

  std::string section_;
  std::vector<Setting> settings_;
  Names mentioned_;
};

}  // namespace weft::formats
