#include "app/formats/scenario/job_names.h"

#include <filesystem>
#include <set>

#include "app/formats/models/models.h"
#include "app/formats/settings/sections.h"
#include "core/text/text.h"

namespace weft::formats {
namespace {

std::string default_name(const Value& table) {
  const Value* file = table.find("file");
  if (names_model_file(table.at("model"))) file = table.find("model");
  if (file != nullptr) {
    std::filesystem::path path(file->text);
    return (path.extension() == ".gz" ? path.stem() : path).stem().string();
  }
  for (const Record<JobDraft>::Form& form : job_record().groups.front()) {
    const Value* value = table.find(form.marker.key);
    if (value == nullptr) continue;
    return value->kind == Value::Kind::kText ? lower_case(trim(value->text)) : std::string(form.marker.key);
  }
  fail_invariant("a job has no form");
}

}  // namespace

void name_jobs(std::vector<workload::JobSpec>& jobs, const std::vector<Value>& tables) {
  std::set<std::string> taken;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    if (jobs[i].name.empty() || taken.insert(jobs[i].name).second) continue;
    throw InputError(tables[i].find("name")->where,
                     fmt::format("another job is named {}", in_quotes(jobs[i].name)));
  }
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    if (!jobs[i].name.empty()) continue;
    jobs[i].name = default_name(tables[i]);
    while (!taken.insert(jobs[i].name).second) jobs[i].name += fmt::format("-{}", i);
  }
}

}  // namespace weft::formats
