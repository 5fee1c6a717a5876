#include "app/report/search/search_result.h"

#include <algorithm>
#include <map>

namespace weft::report {
namespace {

std::optional<double> metric_of(const SearchPoint& point, std::string_view name) {
  return point.run ? Figure{find_metric(name)}.of(point.run->result, {}) : std::nullopt;
}

}  // namespace

bool SearchPoint::has_days() const { return metric_of(*this, "days").has_value(); }

double SearchPoint::error() const { return metric_of(*this, "error").value_or(0); }

std::optional<double> SearchPoint::figure() const {
  if (!run || run->result.at("status").text != name_of(sim::Status::kFinished)) return std::nullopt;
  if (has_days()) return metric_of(*this, "days");
  // With tokens, the days are missing only where some history made no progress at all.
  const auto lacks_days = [](const Value& job) {
    return job.at("operations.histories").number() && job.at("training.days_to_train").number();
  };
  const double availability = metric_of(*this, "availability").value_or(1);
  if (availability == 0 || std::ranges::any_of(run->result.at("jobs").items, lacks_days)) return std::nullopt;
  return *metric_of(*this, "time") / availability;
}

Candidate SearchPoint::as_row(std::size_t number) const {
  return {.design = label, .point = number, .fabric = plan.at("fabric"), .runs = {*run}};
}

std::vector<std::size_t> SearchResult::shown() const {
  std::vector<std::size_t> rows = frontier;
  if (next_cheaper) rows.push_back(*next_cheaper);
  const double limit = fastest ? *points[*fastest].figure() * (1 + within) : 0;
  // The cheapest that is quick enough, or else the quickest.
  const auto merit = [&](std::size_t each) {
    const std::optional<double> figure = points[each].figure();
    return std::tuple(!figure, std::max(figure.value_or(0), limit), points[each].cost_usd());
  };
  std::map<std::string, std::size_t> best_buys;
  for (std::size_t each = 0; each < points.size(); ++each) {
    if (!points[each].run || (choice && points[each].design == points[*choice].design)) continue;
    std::size_t& best = best_buys.try_emplace(points[each].design, each).first->second;
    if (merit(each) < merit(best)) best = each;
  }
  for (const auto& [design, each] : best_buys) rows.push_back(each);
  std::ranges::sort(rows, {}, [&](std::size_t each) {
    return std::tuple(points[each].cost_usd(), each != choice, points[each].figure(), each);
  });
  rows.erase(std::ranges::unique(rows).begin(), rows.end());
  return rows;
}

Comparison SearchResult::comparison_of_shown() const {
  std::vector<Candidate> rows;
  for (const std::size_t each : shown()) rows.push_back(points[each].as_row(rows.size()));
  return {std::move(rows), {find_metric(choice && points[*choice].has_days() ? "days" : "time")}};
}

}  // namespace weft::report
