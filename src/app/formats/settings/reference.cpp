// Writes the reference page from the declarations.
#include "app/formats/settings/sections.h"

namespace weft::formats {
namespace {

constexpr std::string_view kIntroduction = R"(# Settings

Every key of a [scenario](scenario.md) and of `--set`. A design changes some of the defaults: `weft designs NAME` shows which.
BDP is a link's rate times the base round trip. A key that the design has no use for draws a warning; in `weft compare`,
only if none of the designs uses it.

This page is made from the declarations in `src/app/formats/settings/`. `make docs` writes it again.
)";

constexpr std::string_view kTableHead = "\n| Key | Value | Default | Meaning |\n|---|---|---|---|\n";

std::string default_of(const Setting& setting) {
  if (setting.is_required) return "required";
  if (!setting.empty_means.empty()) return setting.empty_means;
  const Value value = setting.write();
  if (value.kind == Value::Kind::kNull || (value.kind == Value::Kind::kList && value.items.empty()))
    return "none";
  return fmt::format("`{}`", to_text(value.items.size() == 1 ? value.items.front() : value));
}

std::string row(const Setting& setting) {
  return fmt::format("| `{}` | {} | {} | {} |\n", setting.key, setting.type, default_of(setting),
                     setting.help);
}

std::string table(const Settings& settings) {
  std::string text(kTableHead);
  for (const Setting& setting : settings.all()) text += row(setting);
  return text;
}

std::string scenario_sections() {
  sim::Scenario scenario;
  scenario.classes.front().name = "NAME";
  const Settings settings = bind_scenario(scenario);
  std::string text;
  std::string heading;
  for (const Setting& setting : settings.all()) {
    const std::size_t dot = setting.key.find('.');
    const std::string own =
        dot == std::string::npos ? "Top level" : fmt::format("`[{}]`", setting.key.substr(0, dot));
    if (own != heading) text += fmt::format("\n## {}\n{}", own, kTableHead);
    heading = own;
    text += row(setting);
  }
  return text;
}

// A form is a row, and the settings that it brings are the rows below it.
template <class Owner>
std::string form_rows(const typename Record<Owner>::Form& form) {
  Owner owner;
  Settings settings;
  Record<Owner>::declare(form, settings, owner);
  std::string text;
  for (const Setting& setting : settings.all()) {
    if (setting.key != form.marker.key) {
      text += fmt::format("| with{}", row(setting).substr(1));
    } else if (form.marker.word.empty()) {
      text += fmt::format("| **`{}`** | {} | | {} |\n", setting.key, setting.type, setting.help);
    } else {
      text += fmt::format("| **`{} = \"{}\"`** | | | {} |\n", setting.key, form.marker.word, setting.help);
    }
  }
  return text;
}

template <class Owner>
std::string record_section(const Record<Owner>& record) {
  Owner owner;
  Settings common;
  record.declare_common(common, owner);
  std::string text = fmt::format("\n## `[[{}]]`\n{}", record.noun, table(common));
  for (const auto& group : record.groups) {
    text += fmt::format("\nA {} has exactly one of the bold entries, with the keys below it.\n{}",
                        record.noun, kTableHead);
    for (const auto& form : group) text += form_rows<Owner>(form);
  }
  return text;
}

}  // namespace

std::string settings_reference() {
  workload::Flow flow;
  workload::Model model;
  return fmt::format(
      "{}{}{}\nEach entry of `flows` has:\n{}\nA `model` that is a table has these keys, and with `base = "
      "\"NAME\"` takes their defaults from a built-in model or a `config.json`:\n{}{}",
      kIntroduction, scenario_sections(), record_section(job_record()), table(bind_flow(flow)),
      table(bind_model(model)), record_section(fault_record()));
}

}  // namespace weft::formats
