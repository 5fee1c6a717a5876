// weft generate
#include <iostream>

#include "app/cli/commands/commands.h"
#include "app/formats/settings/schema.h"
#include "app/report/output/json.h"

namespace weft::cli {

ExitStatus execute(const GenerateCommand& command) {
  switch (command.product) {
    case GenerateCommand::Product::kManPage:
      std::cout << man_page(command.program);
      break;
    case GenerateCommand::Product::kCompletion:
      std::cout << bash_completion(command.program);
      break;
    case GenerateCommand::Product::kSchema:
      std::cout << report::to_json(formats::scenario_schema());
      break;
  }
  return ExitStatus::kDone;
}

}  // namespace weft::cli
