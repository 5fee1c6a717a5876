// weft lab
#include "lab/lab.h"

#include <iostream>

#include "cli/commands.h"
#include "cli/messages.h"
#include "formats/unused_settings.h"
#include "report/draft.h"
#include "report/json.h"
#include "report/lab_report.h"

namespace weft::cli {
namespace {

lab::Plan plan_lab(const LabCommand& command) {
  if (command.on.size() % 2 != 0) throw InputError({"--on"}, "expected a host and then a command");
  std::vector<lab::Command> commands;
  for (std::size_t index = 0; index < command.on.size(); index += 2) {
    commands.push_back({command.on[index], command.on[index + 1]});
  }
  WarningPrinter printer;
  const formats::LoadedScenario loaded(formats::read_scenario_tree(*command.scenario, printer.warnings()),
                                       command.overrides, printer.warnings());
  if (command.json) report::refuse_if_input(*command.json, loaded.files_read());
  try {
    lab::Plan plan = lab::make_plan(loaded.scenario(), std::move(commands));
    formats::warn_of_unused(loaded.origins(), plan.setup.scenario, printer.warnings());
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
  const std::string json = report::to_json(report::lab_tree(plan, outcome));
  std::cout << (prints_json ? json : report::lab_summary(plan, outcome)) << std::flush;
  if (writes_json) report::write_whole(*command.json, json);
  return static_cast<ExitStatus>(outcome.exit_status);
}

}  // namespace weft::cli
