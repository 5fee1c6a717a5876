#include "app/report/compare/tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "app/report/compare/verdict.h"
#include "app/report/output/json.h"
#include "app/report/run/csv.h"
#include "core/text/text.h"

namespace weft::report {
namespace {

constexpr const char* kNoFigure = "-";
constexpr std::size_t kMostJobsShown = 6;

const std::string& status_of(const Candidate& row) { return row.worst_run().result.at("status").text; }

std::string rank_text(const Candidate& row) {
  return row.rank ? fmt::format("{}{}", *row.rank, row.tied ? "=" : "") : kNoFigure;
}

class GridMaker {
 public:
  // Starts with the columns that name a row.
  explicit GridMaker(const Comparison& comparison)
      : rows_(comparison.rows()), grid_{.rows = std::vector<Row>(rows_.size() + 1)} {
    for (const Entry& varied : rows_.front()->varied.entries) {
      add(varied.key, 'l', [&](const Candidate& row) { return varied_text(*row.varied.find(varied.key)); });
    }
    if (rows_.size() > 1) add("#", 'l', rank_text);
    add("Design", 'l', &Candidate::design);
  }

  void add(std::string_view heading, char alignment,
           const std::function<std::string(const Candidate&)>& cell) {
    grid_.alignment += alignment;
    grid_.rows.front().emplace_back(heading);
    for (std::size_t i = 0; i < rows_.size(); ++i) grid_.rows[i + 1].push_back(cell(*rows_[i]));
  }

  // Where a time is missing, the status says why.
  void add_figure(std::string_view heading, const Figure& figure) {
    const bool is_time = figure.metric == Figure().metric;
    const bool may_hide_zeros = figure.metric->key.ends_with("capacity_share");
    const auto has_figure = [&](const Candidate* row) {
      const auto spread = row->spread(figure);
      return spread && (spread->most > 0 || !may_hide_zeros);
    };
    if (!is_time && std::ranges::none_of(rows_, has_figure)) return;
    add(heading, 'r', [&](const Candidate& row) -> std::string {
      if (const auto spread = row.spread(figure)) return figure.metric->show(spread->mean);
      return is_time && !row.finished() ? status_of(row) : kNoFigure;
    });
  }

  Grid take() { return std::move(grid_); }

 private:
  std::vector<const Candidate*> rows_;
  Grid grid_;
};

std::string spread_text(const Candidate& row, const Figure& figure) {
  const std::optional<study::Spread> spread = row.spread(figure);
  if (!spread) return kNoFigure;
  return fmt::format("{:.1f}%", spread->mean == 0 ? 0 : (spread->most - spread->least) / spread->mean * 100);
}

std::string grid_text(const Grid& grid) {
  return grid.rows.empty() ? "" : text_table(grid.rows, grid.alignment);
}

// A diagnosis may have several lines.
std::string explanations(const Comparison& comparison) {
  std::vector<Row> rows;
  for (const Candidate* row : comparison.rows()) {
    std::string label = row->label();
    const std::string explanation = row->explanation();
    for (const std::string_view line : split(explanation, '\n')) {
      if (!line.empty()) rows.push_back({std::exchange(label, ""), std::string(line)});
    }
  }
  return text_table(rows, "ll");
}

// The column of the ranked metric holds what was ranked, which may be one job's figure.
Figure column_of(const Metric& metric, const Figure& ranked_by) {
  return &metric == ranked_by.metric ? ranked_by : Figure{&metric};
}

std::string figure_key(const Figure& figure) {
  return figure.job ? fmt::format("job.{}.{}", *figure.job, figure.metric->key)
                    : std::string(figure.metric->key);
}

}  // namespace

Grid figures_grid(const Comparison& comparison) {
  GridMaker maker(comparison);
  const Figure& ranked_by = comparison.ranked_by();
  for (const Metric& metric : metrics()) {
    const bool is_ranked = &metric == ranked_by.metric;
    if (is_ranked && ranked_by.job) {
      maker.add_figure(fmt::format("{} of job {}", metric.heading, *ranked_by.job), ranked_by);
    } else {
      maker.add_figure(metric.heading, {&metric});
    }
    if (!is_ranked || comparison.as_given().front().runs.size() == 1) continue;
    maker.add("Spread", 'r', [&](const Candidate& row) { return spread_text(row, ranked_by); });
  }
  return maker.take();
}

Grid jobs_grid(const Comparison& comparison) {
  const std::vector<Value>& jobs = comparison.sample_result().at("jobs").items;
  if (jobs.size() < 2) return {};
  GridMaker maker(comparison);
  for (std::size_t job = 0; job < std::min(jobs.size(), kMostJobsShown); ++job) {
    maker.add_figure(jobs[job].at("name").text, {find_metric("time"), job});
    maker.add_figure("Bound/time", {find_metric("bound"), job});
    maker.add_figure("Slowdown", {find_metric("slowdown"), job});
  }
  return maker.take();
}

std::string describe(const Comparison& comparison) {
  const Value& result = comparison.sample_result();
  const std::vector<Value>& jobs = result.at("jobs").items;
  const std::size_t faults = result.at("faults").items.size();
  const auto has_other_size = [&](const Candidate& row) {
    const Value& gpus = row.fabric.at("gpus");
    return gpus.number() && gpus.integer != result.at("fabric.gpus").integer;
  };
  return fmt::format(
      "{} on {}, with {} and {}",
      jobs.size() == 1 ? "Job " + in_quotes(jobs.front().at("name").text) : counted(jobs.size(), "job"),
      std::ranges::any_of(comparison.as_given(), has_other_size)
          ? "clusters of several sizes"
          : counted(static_cast<std::uint64_t>(result.at("fabric.gpus").integer), "GPU"),
      faults == 0 ? "no fault" : counted(faults, "fault"),
      counted(comparison.as_given().front().runs.size(), "seed"));
}

std::string comparison_text(const Comparison& comparison) {
  const Verdict verdict = verdict_on(comparison);
  std::string text = describe(comparison) + '\n';
  for (const std::string& part :
       {grid_text(figures_grid(comparison)), grid_text(jobs_grid(comparison)), explanations(comparison),
        lines_of(verdict.findings, ""), closing_text(verdict)}) {
    if (!part.empty()) text.append("\n").append(part);
  }
  return text;
}

std::string comparison_csv(const Comparison& comparison) {
  std::string text = "design";
  for (const Entry& varied : comparison.as_given().front().varied.entries) text += ',' + csv_cell(varied.key);
  text += ",rank,tied,status";
  for (const Metric& metric : metrics()) text += fmt::format(",{}", metric.key);
  text += ",ranked_min,ranked_max,explanation\n";
  for (const Candidate* row : comparison.rows()) {
    text += csv_cell(row->design);
    for (const Entry& varied : row->varied.entries) text += ',' + csv_cell(varied_text(varied.value));
    text += fmt::format(",{},{},{}", row->rank ? std::to_string(*row->rank) : "", row->tied, status_of(*row));
    const auto add = [&](const Figure& figure, double study::Spread::* part) {
      const std::optional<study::Spread> spread = row->spread(figure);
      text += spread ? fmt::format(",{:.12g}", *spread.*part) : ",";
    };
    for (const Metric& metric : metrics())
      add(column_of(metric, comparison.ranked_by()), &study::Spread::mean);
    add(comparison.ranked_by(), &study::Spread::least);
    add(comparison.ranked_by(), &study::Spread::most);
    text += fmt::format(",{}\n", csv_cell(row->explanation()));
  }
  return text;
}

Value candidate_tree(const Candidate& row, const Figure& ranked_by) {
  Value tree = Value::table({{"design", row.design},
                             {"varied", row.varied},
                             {"rank", row.rank},
                             {"tied", row.tied},
                             {"status", status_of(row)},
                             {"explanation", row.explanation()}});
  for (const Metric& metric : metrics()) {
    const std::optional<study::Spread> spread = row.spread(column_of(metric, ranked_by));
    tree.set(metric.key, spread ? Value(spread->mean) : Value());
  }
  Value range;
  if (const std::optional<study::Spread> ranked = row.spread(ranked_by)) {
    range = Value::table({{"min", ranked->least}, {"mean", ranked->mean}, {"max", ranked->most}});
  }
  tree.set("ranked", std::move(range));
  return tree;
}

Value comparison_tree(const Comparison& comparison) {
  const Verdict verdict = verdict_on(comparison);
  Value tree = Value::table({{"format", kFormat},
                             {"verdict", text_list(verdict.findings)},
                             {"not_modelled", text_list(verdict.not_modelled)},
                             {"notes", text_list(verdict.notes)},
                             {"ranked_by", figure_key(comparison.ranked_by())}});
  Value& ranking = tree.set("ranking", Value::list());
  for (const Candidate* row : comparison.rows())
    ranking.items.push_back(candidate_tree(*row, comparison.ranked_by()));
  Value& runs = tree.set("runs", Value::list());
  for (const Candidate& row : comparison.as_given()) {
    for (const ComparedRun& run : row.runs) runs.items.emplace_back(run.result).set("varied", row.varied);
  }
  return tree;
}

}  // namespace weft::report
