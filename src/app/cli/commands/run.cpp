// weft run
#include <fmt/core.h>

#include <algorithm>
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

void print_speed(std::uint64_t packets, double seconds) {
  if (packets == 0)
    return fmt::print(stderr, "Simulated in {} of wall-clock time.\n", report::readable_seconds(seconds));
  fmt::print(stderr, "Simulated {} in {} of wall-clock time, {} a second.\n", counted(packets, "packet"),
             report::readable_seconds(seconds),
             grouped(static_cast<std::uint64_t>(static_cast<double>(packets) / std::max(seconds, 1e-9))));
}

facade::RunReport run_with_progress(const RunCommand& command) {
  // Until the simulation starts there is no result to save, so a signal ends the process at once.
  std::optional<InterruptCatcher> catcher;
  std::optional<TimedProgress> stage;
  facade::Caller caller = this_process();
  caller.on_start = [&] {
    catcher.emplace();
    stage.emplace();
  };
  caller.on_estimate = [&](double seconds) { stage->expect(seconds); };
  caller.on_progress = [&](const sim::Progress& progress) { stage->set(describe(progress)); };
  caller.on_simulated = [&](std::uint64_t packets) {
    const double seconds = stage->seconds();
    stage.reset();
    print_speed(packets, seconds);
    stage.emplace();
  };
  return facade::run(without_printed_json(command), caller);
}

}  // namespace

ExitStatus execute(const RunCommand& command) {
  if (command.scenario.empty())
    throw InputError("there is nothing to run: give a scenario or --workload FILE (see `weft run --help`)");
  const facade::RunReport run = run_with_progress(command);
  if (!leads()) return ExitStatus::kDone;

  // The result is printed before any file is written, so that a disk which has filled up does not lose it.
  const bool prints_json = command.json == "-";
  std::cout << (prints_json ? report::to_json(run.tree) : run.text) << std::flush;
  if (prints_json && run.diagnosis) print_error("not finished: " + *run.diagnosis);
  for (const std::string& sentence : run.unfinished_studies) print_error(sentence);
  run.write_files();
  if (command.out) print_report_path(*command.out, "compare.csv");
  return run.diagnosis || !run.unfinished_studies.empty() ? ExitStatus::kUnfinished : ExitStatus::kDone;
}

}  // namespace weft::cli
