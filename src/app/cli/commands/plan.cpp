// weft plan
#include <iostream>

#include "app/cli/commands/commands.h"
#include "app/cli/process.h"
#include "app/report/output/json.h"

namespace weft::cli {

ExitStatus execute(const PlanCommand& command) {
  const facade::Report plan = facade::plan(without_printed_json(command), this_process());
  plan.write_files();
  std::cout << (command.json == "-" ? report::to_json(plan.tree) : plan.text) << std::flush;
  return ExitStatus::kDone;
}

}  // namespace weft::cli
