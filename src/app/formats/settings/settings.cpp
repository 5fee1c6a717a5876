#include "app/formats/settings/settings.h"

#include <algorithm>

#include "core/text/text.h"

namespace weft::formats {

Setting& Settings::add(std::string_view key, std::string_view type, std::string_view help,
                       std::function<void(const Value&)> read, std::function<Value()> write,
                       std::function<Value()> schema) {
  settings_.push_back({std::string(key), std::string(type), std::string(help), std::move(read),
                       std::move(write), std::move(schema)});
  return settings_.back();
}

Setting& Settings::add_fixed(std::string_view key, std::string_view word, std::string_view help) {
  const Names words{std::string(word)};
  const auto read = [words](const Value& value) {
    if (value.kind != Value::Kind::kNull) position_among(words, value);
  };
  return add(
      key, word, help, read, [words] { return Value(words.front()); },
      [words] { return schema::one_word_of(words); });
}

const Setting* Settings::find(std::string_view key) const {
  for (const Setting& setting : settings_) {
    if (setting.key == key) return &setting;
  }
  return nullptr;
}

Names Settings::keys_below(const std::string& path) const {
  Names keys;
  for (const Setting& setting : settings_) {
    if (setting.key.starts_with(path)) keys.push_back(setting.key);
  }
  return keys;
}

void Settings::reject_key(const std::string& key, const Value& value) const {
  Names known = mentioned_;
  for (const Setting& setting : settings_) {
    // "a.b.c" makes "a" and "a.b" known too.
    for (std::size_t end = 0; end != std::string::npos;) {
      end = setting.key.find('.', end + 1);
      const std::string name = setting.key.substr(0, end);
      if (std::ranges::find(known, name) == known.end()) known.push_back(name);
    }
  }
  throw LocatedError(value.where, unknown_name(section_.empty() ? "key" : section_ + " key", key, known));
}

void Settings::visit(const Value& table, const std::string& path, const Visitor& visitor) const {
  for (const auto& [name, value] : table.entries) {
    const std::string key = path + name;
    if (const Setting* setting = find(key)) {
      visitor(*setting, value);
      continue;
    }
    const Names below = keys_below(key + '.');
    if (below.empty()) reject_key(key, value);
    if (value.kind != Value::Kind::kTable) {
      throw LocatedError(value.where, fmt::format("{} is a table of settings: set {}", key, either(below)));
    }
    visit(value, key + '.', visitor);
  }
}

void Settings::read_one(const Setting& setting, const Value& value) const {
  try {
    setting.read(value);
  } catch (const LocatedError&) {
    throw;
  } catch (const InputError& error) {
    throw LocatedError(value.where, fmt::format("{}: {}", setting.key, error.what()));
  }
}

void Settings::check_keys(const Value& table) const {
  if (table.kind != Value::Kind::kTable) {
    throw LocatedError(table.where, fmt::format("expected a table of settings, found {}", to_text(table)));
  }
  visit(table, "", [](const Setting&, const Value&) {});
}

void Settings::read(const Value& table, Origins* origins, std::string_view prefix) const {
  check_keys(table);
  visit(table, "", [&](const Setting& setting, const Value& value) {
    read_one(setting, value);
    if (origins == nullptr) return;
    const std::string key = fmt::format("{}{}", prefix, setting.key);
    origins->erase(key);
    if (value.kind != Value::Kind::kNull) origins->emplace(key, value);
  });
  for (const Setting& setting : settings_) {
    if (!setting.is_required || table.find(setting.key) != nullptr) continue;
    throw LocatedError(table.where, fmt::format("this {} needs {}: {}", section_, setting.key, setting.type));
  }
}

Value Settings::write() const {
  Value root = Value::table();
  for (const Setting& setting : settings_) {
    const std::vector<std::string_view> parts = split(setting.key, '.');
    Value* table = &root;
    for (std::size_t i = 0; i + 1 < parts.size(); ++i) {
      Value* inner = table->find(parts[i]);
      table = inner != nullptr ? inner : &table->set(parts[i], Value::table());
    }
    table->set(parts.back(), setting.write());
  }
  return root;
}

}  // namespace weft::formats
