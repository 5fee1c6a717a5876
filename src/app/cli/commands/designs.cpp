// weft designs
#include "app/formats/scenario/designs.h"

#include <fmt/core.h>

#include "app/cli/commands/commands.h"
#include "app/report/output/text_table.h"

namespace weft::cli {

ExitStatus execute(const DesignsCommand& command) {
  if (command.name) {
    fmt::print("{}", formats::built_in_design(*command.name).toml);
    return ExitStatus::kDone;
  }
  std::vector<report::Row> rows;
  for (const formats::BuiltInDesign& design : formats::built_in_designs()) {
    rows.push_back({std::string(design.name), std::string(design.description())});
  }
  fmt::print("{}", report::text_table(rows, "ll"));
  return ExitStatus::kDone;
}

}  // namespace weft::cli
