// weft plan
#include "app/report/plan.h"

#include <iostream>

#include "app/cli/commands/commands.h"
#include "app/cli/messages.h"
#include "app/formats/scenario/prices.h"
#include "app/formats/scenario/unused_settings.h"
#include "app/report/output/draft.h"
#include "app/report/output/json.h"

namespace weft::cli {

ExitStatus execute(const PlanCommand& command) {
  WarningPrinter printer;
  formats::ScenarioTree tree;
  if (command.scenario) tree = formats::read_scenario_tree(*command.scenario, printer.warnings());
  const formats::LoadedScenario loaded(std::move(tree), command.overrides, printer.warnings());
  const sim::Setup setup = loaded.prepare_fabric();
  formats::warn_of_unused(loaded.origins(), setup.scenario, printer.warnings());
  const study::Prices prices = formats::read_prices(command.prices, printer.warnings());
  const std::string json = report::to_json(report::plan_tree(setup, prices));
  if (command.json && command.json != "-") {
    report::refuse_if_input(*command.json, loaded.files_read());
    if (command.prices) report::refuse_if_input(*command.json, {*command.prices});
    report::make_room_for(*command.json);
    report::write_whole(*command.json, json);
  }
  std::cout << (command.json == "-" ? json : report::plan_text(setup, prices)) << std::flush;
  return ExitStatus::kDone;
}

}  // namespace weft::cli
