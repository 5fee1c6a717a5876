// weft check
#include <fmt/core.h>

#include "app/cli/commands/commands.h"
#include "app/cli/messages.h"
#include "app/facade/memory.h"
#include "app/formats/scenario/prices.h"
#include "app/formats/scenario/unused_settings.h"
#include "app/report/input_summary.h"
#include "app/report/output/text_table.h"
#include "app/report/sampling_advice.h"
#include "network/wire/capture_file.h"
#include "network/wire/describe.h"
#include "sim/assembly/prepare.h"

namespace weft::cli {
namespace {

std::vector<report::Row> examine(formats::Input& input, const CheckCommand& command,
                                 formats::Warnings& warnings) {
  if (const auto* shape = std::get_if<topology::ClosShape>(&input.content)) return report::describe(*shape);
  if (const auto* list = std::get_if<topology::LinkList>(&input.content)) return report::describe(*list);
  if (const auto* sizes = std::get_if<workload::SizeCdf>(&input.content)) return report::describe(*sizes);
  if (const auto* model = std::get_if<workload::Model>(&input.content)) return report::describe(*model);
  if (const auto* traffic = std::get_if<formats::Traffic>(&input.content)) {
    return report::describe(*traffic->flows, traffic->faults.size());
  }
  if (const auto* file = std::get_if<formats::TraceFile>(&input.content)) {
    std::vector<report::Row> rows;
    for (const auto& [label, text] : formats::summarize(*file)) rows.push_back({label, text});
    return rows;
  }
  if (const auto* groups = std::get_if<workload::GroupTable>(&input.content)) {
    return {{"Groups", std::to_string(groups->size())}};
  }
  auto& tree = std::get<formats::ScenarioTree>(input.content);
  const formats::LoadedScenario loaded =
      facade::load({.tree = std::move(tree.root), .overrides = command.overrides}, warnings);
  facade::refuse_unless_it_fits(sim::estimate_connections(loaded.scenario()), 1,
                                facade::memory_room(command.memory_limit, engine::Team::alone()));
  const sim::Setup setup = loaded.prepare();
  formats::warn_of_unused(loaded.origins(), setup.scenario, warnings);
  if (const auto advice = report::sampling_advice(setup)) print_warning(*advice);
  return report::describe(setup);
}

void check_capture(const std::string& path) {
  wire::CaptureReader reader(path);
  wire::FrameTally tally;
  while (const auto frame = reader.next()) {
    tally.add(wire::decode_frame(frame->bytes, {}, reader.link(), frame->wire_size));
  }
  fmt::print("{} is a packet capture, and valid.\n  {}\n", path, tally.text());
}

void check(const std::string& path, const CheckCommand& command) {
  if (wire::is_capture_file(path)) return check_capture(path);
  WarningPrinter printer;
  formats::Input input = formats::read_input(path, {}, printer.warnings());
  if (const auto* tree = std::get_if<formats::ScenarioTree>(&input.content);
      tree != nullptr && formats::looks_like_prices(tree->root)) {
    formats::read_prices(path, {}, printer.warnings());
    return fmt::print("{} is a table of prices, and valid.\n", path);
  }
  const formats::Overrides& overrides = command.overrides;
  const bool has_overrides =
      overrides.design || overrides.topology || overrides.workload || !overrides.assignments.empty();
  if (has_overrides && !std::holds_alternative<formats::ScenarioTree>(input.content)) {
    formats::warn(printer.warnings(), {path},
                  "the options apply only to scenarios, so this file is checked alone");
  }
  std::vector<report::Row> rows = examine(input, command, printer.warnings());
  for (report::Row& row : rows) row.insert(row.begin(), "");
  fmt::print("{} is {}, and valid.\n{}", path, input.format, report::text_table(rows, "lll"));
}

}  // namespace

ExitStatus execute(const CheckCommand& command) {
  ExitStatus status = ExitStatus::kDone;
  for (const std::string& path : command.files) {
    try {
      check(path, command);
    } catch (const InputError& error) {
      print_error(error.what());
      status = ExitStatus::kBadInput;
    }
  }
  return status;
}

}  // namespace weft::cli
