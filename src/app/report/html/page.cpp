// The page is fixed text around blocks of JSON. report.js turns them into elements, and never into markup, so
// the user's names stay text.
#include "app/report/html/page.h"

#include <fmt/core.h>

#include <algorithm>

#include "app/report/compare/tables.h"
#include "app/report/compare/verdict.h"
#include "app/report/html/charts.h"
#include "app/report/output/json.h"
#include "app/report/plan.h"
#include "app/report/run/result_tree.h"

namespace weft::report {
namespace {

#include "page_assets.inc"

// The budgets for the page's JSON. Together with the scripts, they keep the page under 5 MB.
constexpr std::size_t kBytesForRows = 1'500'000;
constexpr std::size_t kBytesForDetails = 2'500'000;
constexpr std::size_t kLongestPageText = 2'000;
constexpr std::size_t kLongestPageList = 64;

// A scenario may list a million flows, or give a job a name as long.
Value abridged(const Value& value) {
  Value copy;
  copy.kind = value.kind;
  copy.integer = value.integer;
  copy.real = value.real;
  copy.text = value.text.substr(0, kLongestPageText) + (value.text.size() > kLongestPageText ? "..." : "");
  for (const Entry& entry : value.entries) copy.entries.push_back({entry.key, abridged(entry.value)});
  for (const Value& item : value.items) {
    if (copy.items.size() == kLongestPageList) {
      copy.items.emplace_back(fmt::format("and {} more", value.items.size() - kLongestPageList));
      break;
    }
    copy.items.push_back(abridged(item));
  }
  return copy;
}

// In JSON, "<" occurs only within strings, where its escape means the same and cannot end the element.
std::string data_block(std::string_view role, std::string_view json) {
  std::string block = fmt::format(R"(<script type="application/json" class="{}">)", role);
  for (const char c : json) {
    if (c == '<') {
      block += "\\u003c";
    } else {
      block += c;
    }
  }
  return block + "</script>\n";
}

std::string data_block(std::string_view role, const Value& value) {
  return data_block(role, std::string_view(to_compact_json(abridged(value))));
}

Value cells_of(const Grid& grid, std::size_t row) {
  return grid.rows.empty() ? Value() : text_list(grid.rows[row]);
}

std::string row_blocks(const Comparison& comparison, const Grid& figures, const Grid& jobs) {
  const std::vector<const Candidate*> rows = comparison.rows();
  std::string blocks;
  for (std::size_t number = 0; number < rows.size(); ++number) {
    Value row = candidate_tree(*rows[number], comparison.ranked_by());
    row.set("label", rows[number]->label());
    row.set("point", rows[number]->point);
    Value& typed = row.set("varied", Value::list());
    for (const Entry& varied : rows[number]->varied.entries)
      typed.items.emplace_back(varied_text(varied.value));
    row.set("cells", cells_of(figures, number + 1));
    row.set("job_cells", cells_of(jobs, number + 1));
    const std::string block = data_block("row", row);
    if (blocks.size() + block.size() > kBytesForRows) break;
    blocks += block;
  }
  return blocks;
}

// A result and its charts for each row, as far as they fit.
std::string detail_blocks(const Comparison& comparison) {
  std::string blocks;
  for (const Candidate* row : comparison.rows()) {
    const ComparedRun& run = row->worst_run();
    const std::string both = data_block("result", run.result) +
                             data_block("charts", std::string_view(run.charts.empty() ? "null" : run.charts));
    if (blocks.size() + both.size() > kBytesForDetails) break;
    blocks += both;
  }
  return blocks;
}

Value overview_tree(const Comparison& comparison, const Verdict& verdict, const Grid& figures,
                    const Grid& jobs) {
  const Metric& ranked = *comparison.ranked_by().metric;
  Value keys = Value::list();
  for (const Entry& varied : comparison.as_given().front().varied.entries)
    keys.items.emplace_back(varied.key);
  return Value::table(
      {{"title", describe(comparison)},
       {"findings", text_list(verdict.findings)},
       {"not_modelled", text_list(verdict.not_modelled)},
       {"notes", text_list(verdict.notes)},
       {"rows", comparison.as_given().size()},
       {"varied", std::move(keys)},
       {"ranked",
        Value::table({{"key", ranked.key}, {"noun", ranked.noun}, {"job", comparison.ranked_by().job}})},
       {"headings", cells_of(figures, 0)},
       {"alignment", figures.alignment},
       {"job_headings", cells_of(jobs, 0)},
       {"job_alignment", jobs.alignment}});
}

// A block for each fabric that was tried, and one for the rest.
std::string search_blocks(const SearchResult& result) {
  constexpr std::size_t kMostPoints = 1000;
  Value tree = search_tree(result);
  std::string blocks;
  const Value runs = tree.take("runs");
  for (std::size_t number = 0; number < std::min(runs.items.size(), kMostPoints); ++number) {
    Value point = runs.items[number];
    point.take("explanation");
    blocks += data_block("tried", point);
  }
  const Grid grid = search_grid(result);
  tree.set("table", list_of(grid.rows, [](const Row& row) { return text_list(row); }));
  tree.set("alignment", grid.alignment);
  return blocks + data_block("search", tree);
}

std::string page_of(const Comparison& comparison, const Verdict& verdict, const std::string& more_blocks) {
  const Grid figures = figures_grid(comparison);
  const Grid jobs = jobs_grid(comparison);
  return fmt::format("{}<style>\n{}</style>\n{}{}{}{}<script>\n{}\n</script>\n<script>\n{}{}{}{}</script>\n",
                     kReportHtml, kReportCss,
                     data_block("overview", overview_tree(comparison, verdict, figures, jobs)), more_blocks,
                     row_blocks(comparison, figures, jobs), detail_blocks(comparison), kChartJs, kDrawingJs,
                     kSearchJs, kLongRunsJs, kReportJs);
}

}  // namespace

std::string html_page(const Comparison& comparison) {
  return page_of(comparison, verdict_on(comparison), "");
}

std::string html_page(const SearchResult& result) {
  return page_of(result.comparison_of_shown(), verdict_on(result), search_blocks(result));
}

std::string html_page(const sim::Setup& setup, const RunRecord& run) {
  const Candidate only{.design = run.design,
                       .fabric = plan_tree(setup, {}).take("fabric"),
                       .runs = {{result_tree(run), charts_json(setup, run.result)}}};
  return html_page(Comparison({only}, Figure()));
}

}  // namespace weft::report
