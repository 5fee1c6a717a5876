// weft check
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "app/cli/commands/commands.h"
#include "app/cli/messages.h"
#include "app/formats/scenario/prices.h"
#include "app/report/input_summary.h"
#include "app/report/output/text_table.h"
#include "network/wire/capture_file.h"
#include "network/wire/describe.h"

namespace weft::cli {
namespace {

using Rows = std::vector<report::Row>;

// What a file holds, whatever it is used for.
struct Summary {
  Rows operator()(const auto& content) const { return report::describe(content); }
  Rows operator()(const formats::ScenarioTree& /*tree*/) const { return {}; }
  Rows operator()(const formats::Site& site) const { return report::describe(formats::link_list_of(site)); }
  Rows operator()(const formats::Traffic& traffic) const {
    return report::describe(*traffic.flows, traffic.faults.size());
  }
  Rows operator()(const workload::GroupTable& groups) const {
    return {{"Groups", std::to_string(groups.size())}};
  }
  Rows operator()(const formats::TraceFile& file) const {
    Rows rows;
    for (const auto& [label, text] : formats::summarize(file)) rows.push_back({label, text});
    return rows;
  }
};

bool leaves_size_open(const formats::Input::Content& content) {
  const auto* file = std::get_if<formats::TraceFile>(&content);
  return file != nullptr && !(file->trace ? file->trace->ranks() : file->sweeps.front().ranks);
}

// Prepares the run that `weft run` would make of the file with the same options, and so refuses what that
// does.
Rows try_in_run(const std::string& path, formats::Input::Content content, const CheckCommand& command,
                formats::Warnings& warnings) {
  facade::RunOptions run{.scenario = {.overrides = command.overrides}, .memory_limit = command.memory_limit};
  formats::Overrides& overrides = run.scenario.overrides;
  // The file is read again, and has had its warnings.
  const facade::Caller caller{.on_warnings = [&](const formats::Warnings& more) {
    for (const std::string& each : more) {
      if (std::ranges::count(warnings, each) == 0) warnings.push_back(each);
    }
  }};
  if (auto* tree = std::get_if<formats::ScenarioTree>(&content)) {
    run.scenario.tree = std::move(tree->root);
    return report::describe(facade::check(run, caller));
  }
  const bool is_work = std::holds_alternative<formats::Traffic>(content) ||
                       std::holds_alternative<formats::TraceFile>(content);
  const bool is_topology = std::holds_alternative<topology::ClosShape>(content) ||
                           std::holds_alternative<topology::LinkList>(content) ||
                           std::holds_alternative<formats::Site>(content);
  std::error_code is_a_pipe;
  if ((!is_work && !is_topology) || !std::filesystem::is_regular_file(path, is_a_pipe)) return {};
  if (leaves_size_open(content) && !overrides.topology && overrides.assignments.empty())
    return {{"To run", "it needs a number of GPUs, as in --set job.0.gpus=8"}};
  (is_work ? overrides.workload : overrides.topology) = path;
  if (overrides.workload) {
    facade::check(run, caller);
  } else {
    formats::Warnings more;
    facade::load(run.scenario, more).prepare_fabric();
    caller.on_warnings(more);
  }
  return {};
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
  Rows rows = std::visit(Summary(), input.content);
  std::ranges::move(try_in_run(path, std::move(input.content), command, printer.warnings()),
                    std::back_inserter(rows));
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
