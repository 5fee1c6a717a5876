#include "app/formats/settings/record.h"

#include <algorithm>

#include "core/text/text.h"

namespace weft::formats {

std::size_t choose_marker(const std::vector<Marker>& markers, const Value& table, std::string_view noun) {
  Names keys;
  for (const Marker& marker : markers) {
    if (std::ranges::find(keys, marker.key) == keys.end()) keys.emplace_back(marker.key);
  }
  const Entry* given = nullptr;
  for (const Entry& entry : table.entries) {
    if (std::ranges::find(keys, entry.key) == keys.end()) continue;
    if (given != nullptr) {
      throw InputError(entry.value.where, fmt::format("a {} has only one of {}, but this has {} and {}", noun,
                                                      either(keys), given->key, entry.key));
    }
    given = &entry;
  }
  if (given == nullptr) throw InputError(table.where, fmt::format("this {} needs {}", noun, either(keys)));

  const std::string word = lower_case(trim(given->value.text));
  Names words;
  for (std::size_t i = 0; i < markers.size(); ++i) {
    if (markers[i].key != given->key) continue;
    if (markers[i].word.empty() || markers[i].word == word) return i;
    words.emplace_back(markers[i].word);
  }
  throw InputError(given->value.where,
                   unknown_name(given->key, word.empty() ? to_text(given->value) : word, words));
}

void check_keys_apply(const Settings& own, const Value& table, const std::string& form) {
  for (const auto& [key, value] : table.entries) {
    // A table of nested settings is checked as it is read.
    if (own.find(key) != nullptr || value.kind == Value::Kind::kTable) continue;
    throw InputError(value.where, fmt::format("{} does not apply to {}", key, form));
  }
}

}  // namespace weft::formats
