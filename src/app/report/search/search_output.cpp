// A search's verdict, text, JSON and CSV.
#include <fmt/core.h>

#include <algorithm>

#include "app/report/compare/tables.h"
#include "app/report/output/json.h"
#include "app/report/plan.h"
#include "app/report/run/csv.h"
#include "app/report/search/search_result.h"
#include "core/text/text.h"

namespace weft::report {
namespace {

std::string fidelity_of(const SearchPoint& point) {
  return point.fidelity == sim::Fidelity::kFlow ? "flow" : "sampled";
}

std::string figure_text(const SearchPoint& point) {
  if (!point.figure()) return point.run->result.at("status").text;
  const double figure = *point.figure();
  if (point.has_days()) return fmt::format("{:.4g} days", figure);
  if (figure >= 1e6) return fmt::format("{:.4g} s", figure / 1e6);
  return figure >= 1e3 ? fmt::format("{:.4g} ms", figure / 1e3) : fmt::format("{:.4g} us", figure);
}

double over_fastest(const SearchResult& result, const SearchPoint& point) {
  return *point.figure() / *result.points[*result.fastest].figure() - 1;
}

// What it spends more time on than the fastest does.
std::string cause_of_loss(const SearchPoint& slower, const SearchPoint& fastest) {
  const Value& own = slower.run->result;
  const auto more = [&](std::size_t job, const std::string& key) {
    return own.at("jobs").items[job].at(key).number().value_or(0) -
           fastest.run->result.at("jobs").items[job].at(key).number().value_or(0);
  };
  if (!slower.figure() || own.at("jobs").items.size() != fastest.run->result.at("jobs").items.size())
    return slower.as_row(0).explanation();
  std::pair<double, std::string> worst{0, slower.as_row(0).explanation()};
  for (std::size_t job = 0; job < own.at("jobs").items.size(); ++job) {
    if (const double lost = -more(job, "operations.availability.mean"); lost > worst.first)
      worst = {lost, fmt::format("Failures of its network cost {} more.",
                                 readable_cost(std::max(more(job, "operations.network.cost_usd"), 0.0)))};
    const std::optional<double> step = own.at("jobs").items[job].at("training.step_time_us").number();
    for (const char* kind : {"tensor", "context", "expert", "pipeline", "data"}) {
      const double share = step ? more(job, fmt::format("training.exposed_us.{}", kind)) / *step : 0;
      if (share <= worst.first) continue;
      worst = {share, fmt::format("Its GPUs wait {} of a step longer for {}-parallel traffic.",
                                  readable_percent(share), kind)};
    }
  }
  return worst.second;
}

std::vector<std::string> findings_of(const SearchResult& result) {
  if (!result.choice) return {"There is no choice: no fabric finished the work."};
  const SearchPoint& chosen = result.points[*result.choice];
  const SearchPoint& fastest = result.points[*result.fastest];
  std::vector<std::string> sentences{
      fmt::format("The cheapest fabric within {:g}% of the best{} is {}: {} and {}, at {}.",
                  result.within * 100, result.budget_usd ? " up to " + readable_cost(*result.budget_usd) : "",
                  chosen.label, readable_cost(chosen.cost_usd()),
                  readable_power(chosen.plan.at("fabric.power_kw").real), figure_text(chosen))};
  sentences.push_back(
      &chosen == &fastest
          ? "It is also the fastest."
          : fmt::format("The fastest is {}, at {}. It saves {} of the time, for {} more.", fastest.label,
                        figure_text(fastest),
                        readable_percent(std::max(1 - *fastest.figure() / *chosen.figure(), 0.0)),
                        readable_cost(fastest.cost_usd() - chosen.cost_usd())));
  if (!result.next_cheaper) {
    sentences.emplace_back("No fabric of the search is cheaper.");
    return sentences;
  }
  const SearchPoint& cheaper = result.points[*result.next_cheaper];
  sentences.push_back(fmt::format(
      "The next cheaper, {}, saves {} but {}. {}", cheaper.label,
      readable_cost(chosen.cost_usd() - cheaper.cost_usd()),
      cheaper.figure()
          ? fmt::format("takes {} longer than the fastest", readable_percent(over_fastest(result, cheaper)))
          : "does not finish",
      cause_of_loss(cheaper, fastest)));
  return sentences;
}

Value point_tree(const SearchResult& result, std::optional<std::size_t> place) {
  if (!place) return {};
  const SearchPoint& point = result.points[*place];
  const Candidate row = point.as_row(0);
  const auto figure = [&](std::string_view name) {
    const std::optional<study::Spread> spread = row.spread({find_metric(name)});
    return spread ? Value(spread->mean) : Value();
  };
  return Value::table({{"design", point.design},
                       {"varied", point.varied},
                       {"label", point.label},
                       {"status", point.run->result.at("status")},
                       {"fidelity", fidelity_of(point)},
                       {"time_us", figure("time")},
                       {"availability", figure("availability")},
                       {"days_to_train", figure("days")},
                       {"error", figure("error")},
                       {"over_fastest", point.figure() ? Value(over_fastest(result, point)) : Value()},
                       {"cost_usd", point.cost_usd()},
                       {"power_kw", point.plan.at("fabric.power_kw")},
                       {"explanation", row.explanation()}});
}

std::vector<std::size_t> tried(const SearchResult& result) {
  std::vector<std::size_t> places;
  for (std::size_t each = 0; each < result.points.size(); ++each) {
    if (result.points[each].run) places.push_back(each);
  }
  std::ranges::stable_sort(places, {}, [&](std::size_t each) { return result.points[each].cost_usd(); });
  return places;
}

std::string role_of(const SearchResult& result, std::size_t place) {
  if (place == result.choice) return "choice";
  if (place == result.fastest) return "fastest";
  if (place == result.next_cheaper) return "next cheaper";
  return std::ranges::count(result.frontier, place) > 0 ? "frontier" : "";
}

}  // namespace

Verdict verdict_on(const SearchResult& result) {
  // The notes of the fabrics that lost would hide those of the choice.
  const std::size_t subject = result.choice.value_or(result.shown().front());
  Verdict verdict = verdict_on(Comparison({result.points[subject].as_row(0)}, {}));
  verdict.findings = findings_of(result);
  verdict.not_modelled = verdict_on(result.comparison_of_shown()).not_modelled;
  const auto is_sampled = [](const SearchPoint& point) { return point.fidelity != sim::Fidelity::kFlow; };
  verdict.notes.push_back(
      fmt::format("Of {}, {} tried at flow fidelity with one seed, and {} then by samples.",
                  counted(result.points.size(), "fabric"),
                  grouped(tried(result).size()) + (tried(result).size() == 1 ? " was" : " were"),
                  grouped(static_cast<std::uint64_t>(std::ranges::count_if(result.points, is_sampled)))));
  std::vector<std::size_t> unbuilt = tried(result);
  std::erase_if(unbuilt, [&](std::size_t each) { return result.points[each].was_built(); });
  if (!unbuilt.empty()) {
    const SearchPoint& cheapest = result.points[unbuilt.front()];
    verdict.findings.push_back(fmt::format(
        "The jobs or faults rule out {}. The cheapest is {}, at {}: {}", counted(unbuilt.size(), "fabric"),
        cheapest.label, readable_cost(cheapest.cost_usd()), cheapest.run->result.at("diagnosis").text));
  }
  if (!result.contenders.empty()) {
    verdict.notes.push_back(fmt::format(
        "{} missed the limit by less than the error estimate, without samples. The cheapest is {}.",
        counted(result.contenders.size(), "cheaper fabric"), result.points[result.contenders.front()].label));
  }
  verdict.notes.insert(verdict.notes.end(), result.notes.begin(), result.notes.end());
  return verdict;
}

Grid search_grid(const SearchResult& result) {
  Grid grid{{{"", "Fabric", "Time", "Over the fastest", "Cost", "Power", "Switches", "Fidelity"}},
            "llrrrrrl"};
  for (const std::size_t each : result.shown()) {
    const SearchPoint& point = result.points[each];
    grid.rows.push_back({role_of(result, each), point.label, figure_text(point),
                         point.figure() ? fmt::format("{:+.1f}%", 100 * over_fastest(result, point)) : "-",
                         readable_cost(point.cost_usd()),
                         readable_power(point.plan.at("fabric.power_kw").real),
                         rounded_count(*point.plan.at("fabric.switches").number()), fidelity_of(point)});
  }
  return grid;
}

Value search_tree(const SearchResult& result) {
  const Verdict verdict = verdict_on(result);
  const auto point = [&](std::size_t place) { return point_tree(result, place); };
  return Value::table({{"format", kFormat},
                       {"verdict", text_list(verdict.findings)},
                       {"not_modelled", text_list(verdict.not_modelled)},
                       {"notes", text_list(verdict.notes)},
                       {"within", result.within},
                       {"fabrics", result.points.size()},
                       {"choice", point_tree(result, result.choice)},
                       {"fastest", point_tree(result, result.fastest)},
                       {"next_cheaper", point_tree(result, result.next_cheaper)},
                       {"plan", result.choice ? result.points[*result.choice].plan : Value()},
                       {"frontier", list_of(result.frontier, point)},
                       {"runs", list_of(tried(result), point)}});
}

std::string search_text(const SearchResult& result) {
  const Verdict verdict = verdict_on(result);
  const Grid grid = search_grid(result);
  std::string text = fmt::format("{}\n\n{}\n{}\n", describe(result.comparison_of_shown()),
                                 lines_of(verdict.findings, ""), text_table(grid.rows, grid.alignment));
  if (result.choice) {
    const SearchPoint& chosen = result.points[*result.choice];
    std::string options = "--design " + chosen.design;
    for (const auto& [key, value] : chosen.varied.entries)
      options +=
          fmt::format(" --set '{}={}'", key, value.kind == Value::Kind::kNull ? "" : varied_text(value));
    text += fmt::format("To run or plan the choice, add: {}\n\n", printable(options));
  }
  return text + closing_text(verdict);
}

std::string search_csv(const SearchResult& result) {
  std::string text;
  for (const std::size_t each : tried(result)) {
    Value point = point_tree(result, each);
    point.set("varied", point_text(result.points[each].varied));
    point.set("role", role_of(result, each));
    std::string headings;
    std::string cells;
    for (const auto& [key, value] : point.entries) {
      const char* separator = headings.empty() ? "" : ",";
      headings += separator + key;
      cells += separator + (value.number() ? to_compact_json(value) : csv_cell(value.text));
    }
    if (text.empty()) text = headings + '\n';
    text += cells + '\n';
  }
  return text;
}

}  // namespace weft::report
