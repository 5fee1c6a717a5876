// facade::compare
#include <fmt/core.h>

#include <filesystem>
#include <memory>

#include "app/facade/candidates.h"
#include "app/facade/facade.h"
#include "app/facade/input.h"
#include "app/formats/text/names.h"
#include "app/report/compare/tables.h"
#include "app/report/html/page.h"
#include "app/report/output/draft.h"
#include "app/report/output/json.h"
#include "app/report/output/output_files.h"
#include "core/text/number_text.h"
#include "core/text/text.h"

namespace weft::facade {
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

std::vector<report::OutputFile> comparison_files(const CompareOptions& options,
                                                 const std::set<std::string>& inputs,
                                                 const std::optional<report::Comparison>& comparison) {
  const auto json = [&](std::ostream& out) { out << report::to_json(report::comparison_tree(*comparison)); };
  std::vector<report::OutputFile> files;
  if (options.out) {
    const std::filesystem::path folder = *options.out;
    files = {{folder / "result.json", json},
             {folder / "compare.csv", [&](std::ostream& out) { out << report::comparison_csv(*comparison); }},
             {folder / report::kPageName, [&](std::ostream& out) { out << report::html_page(*comparison); }}};
  }
  if (options.json) files.push_back({*options.json, json});
  for (const report::OutputFile& file : files) report::refuse_if_input(file.path, inputs);
  report::check_writable(files);
  return files;
}

}  // namespace

CompareReport compare(const CompareOptions& options, const Caller& caller) {
  std::optional<Trials> trials;
  std::optional<Candidates> candidates;
  with_warnings(caller, [&](formats::Warnings& warnings) {
    candidates.emplace(options, trials.emplace(options, caller, warnings), warnings);
  });
  const report::Figure ranked_by = read_figure(options.rank_by.value_or("time"), candidates->fewest_jobs());

  // The files are checked now and written from the comparison after this call has returned.
  const auto comparison = std::make_shared<std::optional<report::Comparison>>();
  std::vector<report::OutputFile> files;
  if (caller.team->member() == 0) files = comparison_files(options, trials->files_read(), *comparison);
  trials->open_store();

  if (caller.on_start) caller.on_start();
  const report::Comparison& ranked = comparison->emplace(std::move(*candidates).run(), ranked_by);
  return {{report::comparison_tree(ranked), report::comparison_text(ranked),
           [comparison, files] { report::write_files(files); }},
          trials->runs_simulated(),
          trials->runs_reused()};
}

}  // namespace weft::facade
