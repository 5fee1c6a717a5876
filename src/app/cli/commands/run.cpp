// weft run
#include <fmt/core.h>
#include <unistd.h>

#include <chrono>
#include <iostream>

#include "app/cli/capture_output.h"
#include "app/cli/commands/commands.h"
#include "app/cli/memory.h"
#include "app/cli/messages.h"
#include "app/cli/process.h"
#include "app/cli/progress.h"
#include "app/cli/suggestion.h"
#include "app/formats/scenario/unused_settings.h"
#include "app/report/html/page.h"
#include "app/report/output/json.h"
#include "app/report/output/output_files.h"
#include "app/report/output/text_table.h"
#include "app/report/run/result_tree.h"
#include "app/report/run/summary.h"
#include "core/text/text.h"
#include "sim/assembly/prepare.h"

namespace weft::cli {
namespace {

formats::LoadedScenario load(const RunCommand& command) {
  if (!command.scenario && !command.overrides.workload && command.overrides.assignments.empty()) {
    throw InputError("there is nothing to run: give a scenario or --workload FILE (see `weft run --help`)");
  }
  WarningPrinter printer;
  formats::ScenarioTree tree;
  if (command.scenario) tree = formats::read_scenario_tree(*command.scenario, printer.warnings());
  return {std::move(tree), command.overrides, printer.warnings()};
}

std::vector<report::OutputFile> output_files(const RunCommand& command, const sim::Setup& setup,
                                             const report::RunRecord& run,
                                             const std::set<std::string>& inputs) {
  std::vector<report::OutputFile> files;
  if (!leads()) return files;
  if (command.out) {
    files = report::files_in(*command.out, run);
    files.push_back({std::filesystem::path(*command.out) / report::kPageName,
                     [&](std::ostream& out) { out << report::html_page(setup, run); }});
    // One from an earlier run must not pass for this run's.
    const auto add_if = [&](bool is_wanted, const report::OutputFile& file) {
      std::error_code unreadable;
      if (is_wanted || std::filesystem::exists(file.path, unreadable)) files.push_back(file);
    };
    add_if(!command.watches.empty(), report::watch_file(*command.out, run));
    add_if(setup.scenario.fidelity == sim::Fidelity::kSampled, report::throughput_file(*command.out, run));
  }
  if (command.json && command.json != "-") files.push_back(report::json_file(*command.json, run));
  for (const report::OutputFile& file : files) report::refuse_if_input(file.path, inputs);
  if (command.pcap) report::refuse_if_input(*command.pcap, inputs);
  report::check_writable(files);
  return files;
}

std::vector<sim::Watch> find_watches(const sim::Setup& setup, const RunCommand& command) {
  std::vector<sim::Watch> watches;
  for (const std::string& text : command.watches) {
    try {
      watches.push_back(sim::find_watch(setup, text));
    } catch (const InputError& error) {
      throw InputError({"--watch " + printable(text)}, error.what());
    }
  }
  return watches;
}

// The others record what they see of the tap too, and leave the writing to the leader.
std::optional<sim::Tap> tap_of(const sim::Setup& setup, const RunCommand& command,
                               const std::optional<CaptureOutput>& capture) {
  if (capture) return capture->tap();
  if (!command.pcap) return std::nullopt;
  sim::Tap tap = find_tap(setup, command);
  tap.on_packet = [](const sim::TappedPacket& /*seen*/) {};
  return tap;
}

void check_fidelity(const sim::Setup& setup, const RunCommand& command) {
  if (setup.scenario.fidelity == sim::Fidelity::kPacket) return suggest_sampling(setup);
  if (!command.pcap && command.watches.empty()) return;
  throw InputError({command.pcap ? "--pcap" : "--watch"},
                   "a sampled run has no packets of its own to show: add --set fidelity=packet");
}

study::Answer simulate(const sim::Setup& setup, const RunCommand& command,
                       const std::optional<CaptureOutput>& capture) {
  const auto elapsed = [start = std::chrono::steady_clock::now()] { return seconds_since(start); };
  study::Answer answer;
  {
    ProgressLine line(std::cerr, isatty(STDERR_FILENO) != 0);
    answer = study::answer(
        setup, {.threads = command.threads,
                .list_links = command.out && leads(),
                .on_progress = [&](const sim::Progress& progress) { line.update(progress, elapsed()); },
                .tap = tap_of(setup, command, capture),
                .watches = find_watches(setup, command),
                .team = &team(),
                .interrupt = &InterruptCatcher::flag()});
  }
  const double seconds = std::max(elapsed(), 1e-9);
  const std::uint64_t packets = answer.packets_simulated;
  fmt::print(stderr, "Simulated {} in {} of wall-clock time, {} a second.\n", counted(packets, "packet"),
             report::readable_seconds(seconds),
             grouped(static_cast<std::uint64_t>(static_cast<double>(packets) / seconds)));
  return answer;
}

std::vector<study::JobStudy> run_studies(const sim::Setup& setup, const sim::Result& result,
                                         const RunCommand& command) {
  ProgressLine line(std::cerr, isatty(STDERR_FILENO) != 0);
  const auto on_progress = [&, start = std::chrono::steady_clock::now()](const sim::Progress& progress) {
    line.update(progress, seconds_since(start));
  };
  return study::study_jobs(setup, result,
                           {.threads = command.threads,
                            .on_progress = on_progress,
                            .team = &team(),
                            .interrupt = &InterruptCatcher::flag()});
}

// Tells whether there were any.
bool print_unfinished_studies(const report::RunRecord& run) {
  bool any = false;
  for (std::size_t job = 0; job < run.studies.size(); ++job) {
    for (const std::string& why : run.studies[job].unfinished) {
      print_error(fmt::format("job {} did not finish {}", in_quotes(run.result.jobs[job].name), why));
      any = true;
    }
  }
  return any;
}

}  // namespace

ExitStatus execute(const RunCommand& command) {
  const formats::LoadedScenario loaded = load(command);
  require_agreement(loaded.input_files(), command.scenario);
  const sim::Setup setup = loaded.prepare();
  formats::warn_of_unused(loaded.origins(), setup.scenario, WarningPrinter().warnings());
  check_fidelity(setup, command);
  refuse_unless_it_fits(sim::estimate(setup), team().size(), memory_room(command.memory_limit));
  report::RunRecord run = report::record_of(setup, loaded.settings_in_force(setup.scenario));
  const std::vector<report::OutputFile> files = output_files(command, setup, run, loaded.files_read());
  std::optional<CaptureOutput> capture;
  if (command.pcap && leads()) capture.emplace(setup, command);
  {
    const InterruptCatcher catcher;
    run.take(simulate(setup, command, capture));
    run.studies = run_studies(setup, run.result, command);
  }
  if (!leads()) return ExitStatus::kDone;
  const bool finished = run.result.status == sim::Status::kFinished;

  // First, so that a disk which has filled up does not lose the result.
  const bool prints_json = command.json == "-";
  std::cout << (prints_json ? report::to_json(report::result_tree(run)) : report::summary(run)) << std::flush;
  if (prints_json && !finished) print_error(fmt::format("not finished: {}", run.result.diagnosis));
  const bool studies_failed = print_unfinished_studies(run);
  report::write_files(files);
  if (command.out) print_report_path(*command.out, "compare.csv");
  if (capture) capture->commit();
  return finished && !studies_failed ? ExitStatus::kDone : ExitStatus::kUnfinished;
}

}  // namespace weft::cli
