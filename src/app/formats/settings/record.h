// Tables that come in several forms, each with settings of its own: jobs and faults.
#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "app/formats/settings/settings.h"

namespace weft::formats {

// How a table shows that it has a form: by having `key`, and by `word` as its value if there is one.
struct Marker {
  std::string_view key;
  std::string_view word;
  std::string_view help;  // of a form with a word; one without declares its key itself
};

// The position of the one marker that `table` has.
std::size_t choose_marker(const std::vector<Marker>& markers, const Value& table, std::string_view noun);

// Throws if `table` has a key that only other forms than its own declare.
void check_keys_apply(const Settings& own, const Value& table, const std::string& form);

// The alternative of a variant that a form binds its settings to.
template <class Alternative, class... Others>
Alternative& hold(std::variant<Others...>& variant) {
  if (!std::holds_alternative<Alternative>(variant)) variant = Alternative();
  return std::get<Alternative>(variant);
}

template <class Owner>
struct Record {
  struct Form {
    Marker marker;
    std::function<void(Settings&, Owner&)> declare;
  };

  std::string_view noun;
  void (*declare_common)(Settings&, Owner&);
  std::vector<std::vector<Form>> groups;  // a table has exactly one form of each

  // `prefix` is "job.0.".
  Owner read(const Value& table, Origins& origins, std::string_view prefix) const {
    check_spelling(table);
    Owner owner;
    bind(table, owner).read(table, &origins, prefix);
    return owner;
  }

  // The settings of `owner`, in the forms that `table` has.
  Value write(const Value& table, Owner owner) const { return bind(table, owner).write(); }

  static void declare(const Form& form, Settings& settings, Owner& owner) {
    if (!form.marker.word.empty()) settings.add_fixed(form.marker.key, form.marker.word, form.marker.help);
    form.declare(settings, owner);
  }

 private:
  void check_spelling(const Value& table) const {
    Settings every(noun);
    Owner scratch;  // never read or written: each form replaces the alternative of the one before
    declare_common(every, scratch);
    for (const auto& group : groups) {
      for (const Form& form : group) declare(form, every, scratch);
    }
    every.check_keys(table);
  }

  Settings bind(const Value& table, Owner& owner) const {
    Settings settings(noun);
    declare_common(settings, owner);
    std::string description = fmt::format("a {}", noun);
    for (const auto& group : groups) {
      std::vector<Marker> markers;
      markers.reserve(group.size());
      for (const Form& form : group) markers.push_back(form.marker);
      const Form& form = group[choose_marker(markers, table, noun)];
      declare(form, settings, owner);
      description += fmt::format(" {} {}", &group == &groups.front() ? "with" : "and", form.marker.key);
      if (!form.marker.word.empty()) description += fmt::format(" \"{}\"", form.marker.word);
    }
    check_keys_apply(settings, table, description);
    return settings;
  }
};

}  // namespace weft::formats
