// weft compare and weft search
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

// `call` is facade::compare or facade::search.
template <class Command>
auto sweep(const Command& command, std::string_view name, const auto& call) {
  if (command.scenario.empty()) {
    throw InputError(fmt::format(
        "there is nothing to {0}: give a scenario or --workload FILE (see `weft {0} --help`)", name));
  }
  std::optional<InterruptCatcher> catcher;
  std::optional<TimedProgress> line;
  double seconds = 0;
  std::string_view round;
  facade::Caller caller = this_process();
  caller.on_start = [&] {
    catcher.emplace();
    line.emplace();
  };
  caller.on_search_round = [&](sim::Fidelity fidelity) {
    seconds += line->seconds();
    line.emplace();
    round = fidelity == sim::Fidelity::kFlow ? " in this round, by flow" : " in this round, by samples";
  };
  caller.on_sweep_progress = [&](const study::SweepProgress& progress) {
    line->expect(progress.expected_seconds);
    line->set({fmt::format("{} of {} done{}", grouped(progress.ended), counted(progress.runs, "run"), round),
               progress.share_done});
  };
  auto answer = call(without_printed_json(command), caller);
  seconds += line->seconds();
  line.reset();
  catcher.reset();
  fmt::print(
      stderr, "Simulated {} in {} of wall-clock time{}.\n", counted(answer.runs_simulated, "run"),
      report::readable_seconds(seconds),
      answer.runs_reused == 0 ? "" : fmt::format(", and reused {} from before", grouped(answer.runs_reused)));
  std::cout << (command.json == "-" ? report::to_json(answer.tree) : answer.text) << std::flush;
  answer.write_files();
  if (command.out) print_report_path(*command.out, "flows.csv");
  return answer;
}

}  // namespace

ExitStatus execute(const CompareCommand& command) {
  sweep(command, "compare", facade::compare);
  return ExitStatus::kDone;
}

ExitStatus execute(const SearchCommand& command) {
  return sweep(command, "search", facade::search).has_choice ? ExitStatus::kDone : ExitStatus::kUnfinished;
}

}  // namespace weft::cli
