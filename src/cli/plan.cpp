// weft plan
#include "report/plan.h"

#include <iostream>

#include "cli/commands.h"
#include "cli/messages.h"
#include "formats/prices.h"
#include "report/draft.h"
#include "report/json.h"

namespace weft::cli {

ExitStatus execute(const PlanCommand& command) {
  WarningPrinter printer;
  formats::ScenarioTree tree;
  if (command.scenario) tree = formats::read_scenario_tree(*command.scenario, printer.warnings());
  const sim::Setup setup =
      formats::LoadedScenario(std::move(tree), command.overrides, printer.warnings()).prepare_fabric();
  const study::Prices prices = formats::read_prices(command.prices, printer.warnings());
  const std::string json = report::to_json(report::plan_tree(setup, prices));
  if (command.json && command.json != "-") {
    report::refuse_if_input(*command.json, {command.scenario, command.overrides.topology,
                                            command.overrides.workload, command.prices});
    report::make_room_for(*command.json);
    report::write_whole(*command.json, json);
  }
  std::cout << (command.json == "-" ? json : report::plan_text(setup, prices)) << std::flush;
  return ExitStatus::kDone;
}

}  // namespace weft::cli
