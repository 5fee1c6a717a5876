// facade::plan
#include "app/report/plan.h"

#include "app/facade/facade.h"
#include "app/facade/input.h"
#include "app/formats/scenario/prices.h"
#include "app/formats/scenario/unused_settings.h"
#include "app/report/output/draft.h"
#include "app/report/output/json.h"

namespace weft::facade {

Report plan(const PlanOptions& options, const Caller& caller) {
  sim::Setup setup;
  study::PriceList prices;
  std::set<std::string> inputs;
  with_warnings(caller, [&](formats::Warnings& warnings) {
    const formats::ScenarioTree tree = read_tree(options.scenario, warnings);
    const formats::LoadedScenario loaded(tree, options.scenario.overrides, warnings);
    setup = loaded.prepare_fabric();
    formats::warn_of_unused(loaded.origins(), setup.scenario, warnings);
    prices = formats::read_prices(options.prices, tree.root, warnings);
    inputs = loaded.files_read();
  });
  Report planned{report::plan_tree(setup, prices), report::plan_text(setup, prices), [] {}};
  if (!options.json || caller.team->member() != 0) return planned;
  if (options.prices) inputs.insert(*options.prices);
  report::refuse_if_input(*options.json, inputs);
  report::make_room_for(*options.json);
  planned.write_files = [path = *options.json, json = report::to_json(planned.tree)] {
    report::write_whole(path, json);
  };
  return planned;
}

}  // namespace weft::facade
