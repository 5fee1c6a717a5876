// facade::search
#include <filesystem>
#include <memory>

#include "app/facade/facade.h"
#include "app/facade/input.h"
#include "app/facade/search_space.h"
#include "app/formats/settings/types.h"
#include "app/report/html/page.h"
#include "app/report/output/draft.h"
#include "app/report/output/json.h"
#include "app/report/output/output_files.h"

namespace weft::facade {
namespace {

double read_option(const char* name, const std::string& typed, const formats::Type<double>& type) {
  Value value(typed);
  value.where = {name};
  try {
    return type.read(value);
  } catch (const InputError& error) {
    throw InputError({name}, error.what());
  }
}

void run_round(const study::Search::Round& round, SearchSpace& space, Trials& trials, study::Search& search) {
  std::vector<Trials::Trial> wanted;
  for (const std::size_t fabric : round.fabrics) {
    Trials::Trial& trial = wanted.emplace_back(space.trials[fabric]);
    const bool by_flow = round.fidelity == sim::Fidelity::kFlow;
    trial.overrides.varied.emplace_back(by_flow ? "fidelity=flow" : "fidelity=sampled");
    if (by_flow) trial.estimate.cpu_seconds = space.fabrics[fabric].flow_seconds;
  }
  std::vector<std::vector<report::ComparedRun>> runs = trials.run(wanted, 1);
  for (std::size_t index = 0; index < runs.size(); ++index) {
    report::SearchPoint& point = space.points[round.fabrics[index]];
    point.run = std::move(runs[index].front());
    point.fidelity = round.fidelity;
    search.record(
        round.fabrics[index],
        {round.fidelity, point.figure(), point.error(),
         point.run->result.at("sampling.packets_simulated").number().value_or(0), point.was_built()});
  }
}

}  // namespace

SearchReport search(const SearchOptions& options, const Caller& caller) {
  const double within = read_option("--within", options.within.value_or("2%"), formats::fraction());
  std::optional<double> budget;
  if (options.budget) budget = read_option("--budget", *options.budget, formats::real(0, 1e15));
  std::optional<Trials> trials;
  SearchSpace space;
  with_warnings(caller, [&](formats::Warnings& warnings) {
    space = make_search_space(options, budget, trials.emplace(options, caller, warnings), warnings);
  });

  // The files are checked now and written from the result after this call has returned.
  const auto result = std::make_shared<report::SearchResult>();
  const auto json = [result](std::ostream& out) { out << report::to_json(report::search_tree(*result)); };
  std::vector<report::OutputFile> files;
  if (options.out) {
    const std::filesystem::path folder = *options.out;
    files = {
        {folder / "result.json", json},
        {folder / "search.csv", [result](std::ostream& out) { out << report::search_csv(*result); }},
        {folder / report::kPageName, [result](std::ostream& out) { out << report::html_page(*result); }}};
  }
  if (options.json) files.push_back({*options.json, json});
  if (caller.team->member() != 0) files.clear();
  for (const report::OutputFile& file : files) report::refuse_if_input(file.path, trials->files_read());
  report::check_writable(files);
  trials->open_store();

  if (caller.on_start) caller.on_start();
  study::Search search(space.fabrics, within);
  while (const auto round = search.next_round()) {
    if (caller.on_search_round) caller.on_search_round(round->fidelity);
    run_round(*round, space, *trials, search);
  }
  *result = {.within = within,
             .budget_usd = budget,
             .points = std::move(space.points),
             .choice = search.choice(),
             .fastest = search.fastest(),
             .next_cheaper = search.next_cheaper(),
             .frontier = search.frontier(),
             .contenders = search.contenders(),
             .notes = std::move(space.notes)};
  return {
      {{report::search_tree(*result), report::search_text(*result), [files] { report::write_files(files); }},
       trials->runs_simulated(),
       trials->runs_reused()},
      result->choice.has_value()};
}

}  // namespace weft::facade
