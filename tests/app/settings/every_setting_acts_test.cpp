// Every declared setting changes the outcome of some scenario. The scenarios are in cases.txt.
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "app/cli/program.h"
#include "app/formats/settings/sections.h"
#include "support/paths.h"

namespace weft::test {
namespace {

using Words = std::vector<std::string>;

struct Declared {
  std::string key;   // as --set takes it
  std::string form;  // "@incast" for a key of that form of job or fault, and otherwise empty

  // "switching_ecn" for "switching.ecn.kmin".
  std::string section() const {
    const std::size_t last_dot = key.rfind('.');
    std::string name = last_dot == std::string::npos ? "top_level" : key.substr(0, last_dot);
    std::ranges::replace(name, '.', '_');
    return name;
  }
};

void add_keys(std::vector<Declared>& all, const formats::Settings& settings, const std::string& prefix,
              const std::string& form = "") {
  for (const formats::Setting& setting : settings.all()) all.push_back({prefix + setting.key, form});
}

template <class Owner>
void add_keys(std::vector<Declared>& all, const formats::Record<Owner>& record) {
  const std::string prefix = std::string(record.noun) + ".0.";
  Owner owner;
  formats::Settings common;
  record.declare_common(common, owner);
  add_keys(all, common, prefix);
  for (const auto& group : record.groups) {
    for (const auto& form : group) {
      formats::Settings own;
      form.declare(own, owner);
      // The word that chooses a form, such as kind = "flap", acts through the form's keys if it has any.
      if (own.all().empty()) record.declare(form, own, owner);
      add_keys(all, own, prefix,
               "@" + std::string(form.marker.word.empty() ? form.marker.key : form.marker.word));
    }
  }
}

std::vector<Declared> declared_settings() {
  std::vector<Declared> all;
  sim::Scenario scenario;
  workload::Flow flow;
  workload::Model model;
  add_keys(all, formats::bind_scenario(scenario), "");
  add_keys(all, formats::job_record());
  add_keys(all, formats::bind_flow(flow), "job.0.flows.0.");
  add_keys(all, formats::bind_model(model), "job.0.model.");
  // Only inference reads this one.
  std::ranges::find(all, "job.0.model.kv_cache_width", &Declared::key)->key = "job.0.serves.kv_cache_width";
  add_keys(all, formats::fault_record());
  return all;
}

std::set<std::string> sections() {
  std::set<std::string> names;
  for (const Declared& setting : declared_settings()) names.insert(setting.section());
  return names;
}

struct Case {
  std::string change;
  Words scenario;

  bool uses(const std::string& name) const { return std::ranges::find(scenario, name) != scenario.end(); }
  bool is_for(const Declared& setting) const {
    return change.starts_with(setting.key + '=') && (setting.form.empty() || uses(setting.form));
  }
};

class EverySetting : public Program, public testing::WithParamInterface<std::string> {
 protected:
  EverySetting() {
    std::istringstream lines(read_file(source_path("tests/app/settings/cases.txt")));
    for (std::string line; std::getline(lines, line);) {
      if (line.empty() || line.starts_with('#')) continue;
      std::istringstream words(line);
      std::string first;
      words >> first;
      const Words rest(std::istream_iterator<std::string>(words), {});
      if (first.starts_with('@')) {
        named[first] = rest;
      } else {
        cases.push_back({first, rest});
      }
    }
    std::filesystem::create_directory_symlink(source_path("fuzz/seeds"), folder.path("seeds"));
    std::filesystem::create_directory_symlink(source_path("tests/app/settings/inputs"),
                                              folder.path("inputs"));
  }

  std::string arguments(const Words& words) const {
    std::string text;
    for (const std::string& word : words) {
      if (word.starts_with('@')) {
        text += arguments(named.at(word));
      } else {
        text += word.starts_with("--") ? " " + word : " --set '" + word + "'";
      }
    }
    return text;
  }

  // What a run measured, without the parts of its output that only repeat the scenario.
  std::string outcome_of(const Words& words) {
    std::filesystem::remove_all(folder.path("out"));
    std::filesystem::remove(folder.path("capture"));
    const Outcome run = weft("run --threads 1 --out out" + arguments(words));
    nlohmann::json result = nlohmann::json::parse(folder.read("out/result.json"), nullptr, false);
    if (!result.is_object()) {
      ADD_FAILURE() << run.err;
      return {};
    }
    // The size of a GPU's memory acts only through this warning.
    result["fits"] = run.err.find("does not fit in memory") == std::string::npos;
    for (const char* key : {"settings", "design", "seed", "fidelity", "faults", "notes"}) result.erase(key);
    for (nlohmann::json& job : result["jobs"]) {
      job.erase("start_us");
      if (job["operations"].is_object()) job["operations"].erase("duration_s");
    }
    std::string outcome = result.dump();
    for (const char* file : {"out/flows.csv", "out/links.csv", "out/timeline.csv", "capture"}) {
      outcome += folder.read(file);
    }
    return outcome;
  }

  std::map<std::string, Words> named;
  std::vector<Case> cases;
};

using EverySettingSlow = EverySetting;

TEST_P(EverySettingSlow, ChangesTheOutcomeOfItsCase) {
  for (const Declared& setting : declared_settings()) {
    if (setting.section() != GetParam()) continue;
    SCOPED_TRACE(setting.key + ' ' + setting.form);
    const auto found = std::ranges::find_if(cases, [&](const Case& each) { return each.is_for(setting); });
    if (found == cases.end()) {
      ADD_FAILURE() << "tests/app/settings/cases.txt has no case for this setting";
    } else {
      Words changed = found->scenario;
      changed.push_back(found->change);
      EXPECT_FALSE(outcome_of(found->scenario) == outcome_of(changed)) << "weft run" << arguments(changed);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, EverySettingSlow, testing::ValuesIn(sections()),
                         [](const auto& section) { return section.param; });

}  // namespace
}  // namespace weft::test
