#include "app/report/compare/comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "app/report/run/run_record.h"

namespace weft::report {
namespace {

bool has_finished(const ComparedRun& run) {
  return run.result.at("status").text == name_of(sim::Status::kFinished);
}

// Two standard errors of a mean over the histories that were drawn.
double availability_error(const Value& job) {
  constexpr double kDeviationsFromP5ToP95 = 3.29;
  const auto number = [&](std::string_view key) { return job.at("operations").at(key).number().value_or(0); };
  const double deviation = (number("availability.p95") - number("availability.p5")) / kDeviationsFromP5ToP95;
  return 2 * deviation / std::sqrt(std::max(number("histories"), 1.0));
}

// By how much a run's `value` of the figure may be wrong.
double error_in(const Value& run, const Figure& figure, double value) {
  if (figure.metric->follows_time())
    return value * Figure{find_metric("error"), figure.job}.of(run, {}).value_or(0);
  if (figure.metric == find_metric("network-loss")) {
    // It comes mostly from the few restarts that the histories have drawn.
    const Value& month = run.at("jobs").items.at(figure.job.value_or(0)).at("operations");
    const double drawn =
        month.at("network.restarts").number().value_or(0) * month.at("histories").number().value_or(0);
    return drawn > 0 ? value / std::sqrt(std::max(drawn, 1.0)) : 0;
  }
  if (figure.metric != find_metric("availability")) return 0;
  for (const Value& job : run.at("jobs").items) {
    if (figure.metric->read(job) == value) return availability_error(job);
  }
  return 0;
}

// The figure in the form in which rows are held against each other.
std::optional<study::Spread> judged_figure(const Candidate& row, const Figure& figure) {
  const std::optional<study::Spread> spread = row.finished() ? row.spread(figure) : std::nullopt;
  if (!spread || !figure.metric->is_judged_by_shortfall()) return spread;
  return study::Spread{spread->least - 1, spread->mean - 1, spread->most - 1, spread->error};
}

}  // namespace

std::string varied_text(const Value& value) {
  if (value.kind == Value::Kind::kNull) return "unset";
  return value.text.empty() ? to_text(value) : value.text;
}

std::string point_text(const Value& varied) {
  std::string text;
  for (const auto& [key, value] : varied.entries) {
    text += fmt::format("{}{}={}", text.empty() ? "" : ", ", key, varied_text(value));
  }
  return text;
}

bool Candidate::finished() const { return std::ranges::all_of(runs, has_finished); }

const ComparedRun& Candidate::worst_run() const {
  if (const auto run = std::ranges::find_if_not(runs, has_finished); run != runs.end()) return *run;
  return *std::ranges::max_element(runs, {},
                                   [](const ComparedRun& run) { return run.result.at("time_us").real; });
}

std::optional<study::Spread> Candidate::spread(const Figure& figure) const {
  const bool of_whole_work = figure.metric->scope == Metric::Scope::kJob && !figure.job;
  if (of_whole_work && !finished()) return std::nullopt;
  double worst_error = 0;
  std::vector<double> values;
  for (const ComparedRun& run : runs) {
    const std::optional<double> value = figure.of(run.result, fabric);
    if (!value || run.result.at("status").text == kNotBuilt) return std::nullopt;
    values.push_back(*value);
    worst_error = std::max(worst_error, error_in(run.result, figure, *value));
  }
  study::Spread spread = study::spread_of(values);
  spread.error = worst_error;
  return spread;
}

std::string Candidate::label() const {
  return varied.entries.empty() ? design : fmt::format("{} ({})", design, point_text(varied));
}

std::string Candidate::explanation() const {
  const Value& result = worst_run().result;
  const std::string& status = result.at("status").text;
  if (status == kNotBuilt) return "Cannot be built: " + result.at("diagnosis").text;
  if (!finished()) {
    return fmt::format("NOT FINISHED with seed {} ({}): {}", result.at("seed").integer, status,
                       result.at("diagnosis").text);
  }
  std::string text = result.at("bottleneck.sentence").text;
  for (const ComparedRun& run : runs) {
    for (const Value& job : run.result.at("jobs").items) {
      for (const Value& why : job.at("unfinished_runs").items) {
        return fmt::format("{} Job {} did not finish {}", text, job.at("name").text, why.text);
      }
    }
  }
  return text;
}

Comparison::Comparison(std::vector<Candidate> candidates, Figure ranked_by)
    : candidates_(std::move(candidates)), ranked_by_(ranked_by) {
  const auto designs =
      static_cast<std::size_t>(std::ranges::count(candidates_, std::size_t{0}, &Candidate::point));
  const std::size_t size = designs == 1 ? candidates_.size() : designs;
  for (std::size_t first = 0; first < candidates_.size(); first += size) {
    add_ranking(std::span(candidates_).subspan(first, size));
  }
}

void Comparison::add_ranking(std::span<Candidate> entrants) {
  std::vector<std::optional<study::Spread>> figures;
  for (const Candidate& each : entrants) figures.push_back(judged_figure(each, ranked_by_));
  std::vector<const Candidate*>& ranking = rankings_.emplace_back();
  for (const study::Place& place : study::rank(figures, ranked_by_.metric->more_is_better)) {
    Candidate& candidate = entrants[place.entrant];
    candidate.rank = place.rank;
    candidate.tied = place.tied;
    ranking.push_back(&candidate);
  }
}

std::vector<const Candidate*> Comparison::rows() const {
  std::vector<const Candidate*> all;
  for (const auto& ranking : rankings_) all.insert(all.end(), ranking.begin(), ranking.end());
  return all;
}

const Value& Comparison::sample_result() const {
  for (const Candidate& candidate : candidates_) {
    for (const ComparedRun& run : candidate.runs) {
      if (run.result.at("status").text != kNotBuilt) return run.result;
    }
  }
  return candidates_.front().runs.front().result;
}

}  // namespace weft::report
