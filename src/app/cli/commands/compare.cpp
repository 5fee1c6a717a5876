// weft compare
#include <fmt/core.h>

#include <iostream>

#include "app/cli/commands/commands.h"
#include "app/cli/messages.h"
#include "app/cli/process.h"
#include "app/cli/progress.h"
#include "app/report/output/json.h"
#include "app/report/output/text_table.h"
#include "core/text/text.h"

namespace weft::cli {
namespace {

facade::CompareReport compare_with_progress(const CompareCommand& command) {
  std::optional<InterruptCatcher> catcher;
  std::optional<TimedProgress> sweep;
  facade::Caller caller = this_process();
  caller.on_start = [&] {
    catcher.emplace();
    sweep.emplace();
  };
  caller.on_sweep_progress = [&](const study::SweepProgress& progress) {
    sweep->expect(progress.expected_seconds);
    sweep->set({fmt::format("{} of {} done", grouped(progress.ended), counted(progress.runs, "run")),
                progress.share_done});
  };
  facade::CompareReport comparison = facade::compare(without_printed_json(command), caller);
  const double seconds = sweep->seconds();
  sweep.reset();
  const std::size_t reused = comparison.runs_reused;
  fmt::print(stderr, "Simulated {} in {} of wall-clock time{}.\n", counted(comparison.runs_simulated, "run"),
             report::readable_seconds(seconds),
             reused == 0 ? "" : fmt::format(", and reused {} from before", grouped(reused)));
  return comparison;
}

}  // namespace

ExitStatus execute(const CompareCommand& command) {
  if (command.scenario.empty()) {
    throw InputError(
        "there is nothing to compare: give a scenario or --workload FILE (see `weft compare --help`)");
  }
  const facade::CompareReport comparison = compare_with_progress(command);
  std::cout << (command.json == "-" ? report::to_json(comparison.tree) : comparison.text) << std::flush;
  comparison.write_files();
  if (command.out) print_report_path(*command.out, "flows.csv");
  return ExitStatus::kDone;
}

}  // namespace weft::cli
