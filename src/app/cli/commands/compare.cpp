// weft compare
#include <fmt/core.h>

#include <filesystem>
#include <iostream>

#include "app/cli/commands/commands.h"
#include "app/cli/messages.h"
#include "app/cli/process.h"
#include "app/cli/sweep.h"
#include "app/formats/scenario/prices.h"
#include "app/formats/text/names.h"
#include "app/report/compare/tables.h"
#include "app/report/html/page.h"
#include "app/report/output/draft.h"
#include "app/report/output/json.h"
#include "app/report/output/output_files.h"
#include "core/text/number_text.h"
#include "core/text/text.h"

namespace weft::cli {
namespace {

// "p99", or "job.1.p99".
report::Figure read_figure(const std::string& typed, std::size_t jobs) {
  const Location where{"--rank-by " + printable(typed)};
  const std::string lower = lower_case(trim(typed));
  const std::vector<std::string_view> parts = split(lower, '.');
  const bool names_job = parts.size() == 3 && parts.front() == "job";
  const std::string_view name = names_job ? parts.back() : lower;
  report::Figure figure{report::find_metric(name)};
  if (figure.metric == nullptr) {
    formats::Names known;
    for (const report::Metric& metric : report::metrics()) known.emplace_back(metric.name);
    throw InputError(where, formats::unknown_name("metric", name, known));
  }
  if (!names_job) return figure;
  if (figure.metric->scope != report::Metric::Scope::kJob) {
    throw InputError(where, fmt::format("{} is not measured for each job", name));
  }
  figure.job = to_number<std::uint32_t>(parts[1]);
  if (!figure.job || figure.job >= jobs) {
    throw InputError(where, fmt::format("the scenario has {}, numbered from 0", counted(jobs, "job")));
  }
  return figure;
}

std::vector<report::OutputFile> comparison_files(const CompareCommand& command, const Sweep& sweep,
                                                 const std::optional<report::Comparison>& comparison) {
  const auto json = [&](std::ostream& out) { out << report::to_json(report::comparison_tree(*comparison)); };
  std::vector<report::OutputFile> files;
  if (!leads()) return files;
  if (command.out) {
    const std::filesystem::path folder = *command.out;
    files = {{folder / "result.json", json},
             {folder / "compare.csv", [&](std::ostream& out) { out << report::comparison_csv(*comparison); }},
             {folder / report::kPageName, [&](std::ostream& out) { out << report::html_page(*comparison); }}};
  }
  if (command.json && command.json != "-") files.push_back({*command.json, json});
  for (const report::OutputFile& file : files) report::refuse_if_input(file.path, sweep.inputs());
  report::check_writable(files);
  return files;
}

}  // namespace

ExitStatus execute(const CompareCommand& command) {
  if (!command.scenario && !command.overrides.workload && command.overrides.assignments.empty()) {
    throw InputError(
        "there is nothing to compare: give a scenario or --workload FILE (see `weft compare --help`)");
  }
  std::optional<WarningPrinter> printer(std::in_place);
  const study::Prices prices = formats::read_prices(command.prices, printer->warnings());
  Sweep sweep(command, prices, printer->warnings());
  printer.reset();
  const report::Figure ranked_by = read_figure(command.rank_by.value_or("time"), sweep.jobs());

  std::optional<report::Comparison> comparison;
  const std::vector<report::OutputFile> files = comparison_files(command, sweep, comparison);
  std::optional<report::RunStore> store;
  if (command.out) store.emplace(std::filesystem::path(*command.out) / "runs");
  comparison.emplace(std::move(sweep).run(store), ranked_by, prices.has_estimates);

  std::cout << (command.json == "-" ? report::to_json(report::comparison_tree(*comparison))
                                    : report::comparison_text(*comparison))
            << std::flush;
  report::write_files(files);
  if (command.out) print_report_path(*command.out, "flows.csv");
  return ExitStatus::kDone;
}

}  // namespace weft::cli
