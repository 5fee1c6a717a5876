// weft lab
#include "device/lab/lab.h"

#include <iostream>

#include "app/cli/commands/commands.h"
#include "app/cli/device/lab_report.h"
#include "app/cli/messages.h"
#include "app/formats/scenario/unused_settings.h"
#include "app/formats/sites/host_list.h"
#include "app/report/output/draft.h"
#include "app/report/output/json.h"
#include "device/lab/setting_use.h"

namespace weft::cli {
namespace {

void warn_of_ignored(const formats::Origins& given, const lab::Plan& plan, formats::Warnings& warnings) {
  formats::Origins as_in_a_run;
  for (const auto& [key, value] : given) {
    const lab::SettingUse use = lab::use_of(plan, key);
    if (use == lab::SettingUse::kIgnored)
      formats::warn(warnings, value.where, key + " is ignored in the lab");
    if (use == lab::SettingUse::kAsInARun) as_in_a_run.emplace(key, value);
  }
  formats::warn_of_unused(as_in_a_run, plan.setup.scenario, warnings);
}

lab::Plan plan_lab(const LabCommand& command) {
  if (command.on.size() % 2 != 0) throw InputError({"--on"}, "expected a host and then a command");
  std::vector<lab::Command> commands;
  for (std::size_t index = 0; index < command.on.size(); index += 2) {
    commands.push_back({command.on[index], command.on[index + 1]});
  }
  if (!command.mpi.empty()) {
    if (command.mpi.size() != 2)
      throw InputError({"--mpi"}, "give this once, with a list of hosts and then a command");
    lab::Command& job = commands.emplace_back(lab::Command{.text = command.mpi[1]});
    for (const formats::ListedHost& host : formats::expand_host_list(command.mpi[0], {"--mpi"}))
      job.ranks.push_back(host.name);
    if (job.ranks.empty()) throw InputError({"--mpi"}, "the list of hosts is empty");
    job.host = job.ranks.front();
  }
  WarningPrinter printer;
  const formats::LoadedScenario loaded = facade::load(command.scenario, printer.warnings());
  if (command.json) report::refuse_if_input(*command.json, loaded.files_read());
  try {
    lab::Plan plan = lab::make_plan(loaded.scenario(), std::move(commands));
    warn_of_ignored(loaded.origins(), plan, printer.warnings());
    return plan;
  } catch (const SettingError& error) {
    throw loaded.located(error);
  }
}

}  // namespace

ExitStatus execute(const LabCommand& command) {
  const lab::Plan plan = plan_lab(command);
  const bool prints_json = command.json == "-";
  const bool writes_json = command.json && !prints_json;
  if (writes_json) report::make_room_for(*command.json);
  const lab::Outcome outcome = lab::run(plan, {.output_to_stderr = prints_json, .warn = print_warning});
  const std::string json = report::to_json(lab_tree(plan, outcome));
  std::cout << (prints_json ? json : lab_summary(plan, outcome)) << std::flush;
  if (writes_json) report::write_whole(*command.json, json);
  return static_cast<ExitStatus>(outcome.exit_status);
}

}  // namespace weft::cli
