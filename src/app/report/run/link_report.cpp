#include "app/report/run/link_report.h"

#include <fmt/core.h>

#include <algorithm>

#include "app/report/output/text_table.h"
#include "core/text/text.h"

namespace weft::report {
namespace {

Value link_tree(const std::optional<sim::LinkResult>& link, const RunRecord& run) {
  if (!link) return {};
  return Value::table({{"from", run.node_name(link->from)},
                       {"to", run.node_name(link->to)},
                       {"port", link->port},
                       {"load", link->load},
                       {"peak_queue_bytes", link->peak_queue.count()},
                       {"paused_us", link->paused.in_us()}});
}

Value imbalance_tree(const std::optional<sim::Imbalance>& imbalance, const RunRecord& run) {
  if (!imbalance) return {};
  return Value::table({{"worst", imbalance->worst},
                       {"worst_leaf", run.node_name(imbalance->worst_leaf)},
                       {"mean", imbalance->mean}});
}

Value watch_tree(const sim::WatchResult& watch) {
  Value tree = Value::table({{"name", watch.name}, {"kind", watch.is_flow ? "flow" : "link"}});
  Value& samples = tree.set("samples", Value::list());
  for (const sim::WatchSample& step : watch.samples) {
    samples.items.push_back(
        Value::table({{"start_us", step.start.in_us()},
                      {"end_us", step.end.in_us()},
                      {"load", step.load},
                      {"sent_gbps", goodput_gbps(step.sent, step.end - step.start)},
                      {"queue_bytes", step.queue.count()},
                      {"paused_us", step.paused.in_us()},
                      {"marks", step.marks},
                      {"rate_gbps", step.rate ? Value(step.rate->in_gbps()) : Value()},
                      {"window_bytes", step.window ? Value(step.window->count()) : Value()}}));
  }
  return tree;
}

// "least to most" of a level that only some samples have.
template <class Level, class Write>
std::string range_of(const sim::WatchResult& watch, std::optional<Level> sim::WatchSample::* level,
                     Write write) {
  std::vector<Level> levels;
  for (const sim::WatchSample& step : watch.samples) {
    if (step.*level) levels.push_back(*(step.*level));
  }
  if (levels.empty()) return "";
  const auto [least, most] = std::ranges::minmax(levels);
  return fmt::format("{} to {}", write(least), write(most));
}

Row watch_row(const sim::WatchResult& watch) {
  sim::WatchSample all;
  for (const sim::WatchSample& step : watch.samples) {
    all.sent += step.sent;
    all.load += step.load * ratio(step.end - step.start, watch.samples.back().end);
    all.queue = std::max(all.queue, step.queue);
    all.paused += step.paused;
    all.marks += step.marks;
  }
  const std::string rates = range_of(watch, &sim::WatchSample::rate,
                                     [](Rate rate) { return fmt::format("{:.1f} Gb/s", rate.in_gbps()); });
  const std::string windows =
      range_of(watch, &sim::WatchSample::window, [](Bytes window) { return readable(window); });
  const std::string control = rates + (rates.empty() || windows.empty() ? "" : ", ") + windows;
  return {fmt::format("{} {}", watch.is_flow ? "flow" : "link", watch.name),
          grouped(watch.samples.size()),
          readable(all.sent),
          readable_percent(all.load),
          readable(all.queue),
          readable(all.paused),
          grouped(all.marks),
          control.empty() ? "-" : control};
}

}  // namespace

void add_link_findings(Value& tree, const RunRecord& run) {
  const sim::Result& result = run.result;
  const sim::LinkSummary& links = result.link_summary;
  tree.set("link_summary", Value::table({{"busiest", link_tree(links.busiest, run)},
                                         {"longest_queue", link_tree(links.longest_queue, run)},
                                         {"most_paused", link_tree(links.most_paused, run)},
                                         {"uplink_imbalance", imbalance_tree(links.uplink_imbalance, run)}}));
  tree.set("bottleneck", Value::table({{"cause", name_of(result.bottleneck.cause)},
                                       {"sentence", result.bottleneck.sentence}}));
  if (result.watches.empty()) return;
  Value& watches = tree.set("watch", Value::list());
  for (const sim::WatchResult& watch : result.watches) watches.items.push_back(watch_tree(watch));
}

std::string links_table(const RunRecord& run) {
  const sim::LinkSummary& links = run.result.link_summary;
  const auto name = [&](const sim::LinkResult& link) {
    return run.node_name(link.from) + "->" + run.node_name(link.to);
  };
  std::vector<Row> rows;
  if (const auto& link = links.busiest)
    rows.push_back({"Busiest link", name(*link), readable_percent(link->load)});
  if (const auto& link = links.longest_queue)
    rows.push_back({"Longest queue", name(*link), readable(link->peak_queue)});
  if (const auto& link = links.most_paused)
    rows.push_back({"Most paused", name(*link), readable(link->paused)});
  if (const auto& imbalance = links.uplink_imbalance) {
    rows.push_back({"Uplink imbalance", run.node_name(imbalance->worst_leaf),
                    fmt::format("{:.2f} (mean over leaves {:.2f})", imbalance->worst, imbalance->mean)});
  }
  return text_table(rows, "lll");
}

std::string watch_table(const std::vector<sim::WatchResult>& watches) {
  if (watches.empty()) return "";
  std::vector<Row> rows{{"Watched", "Samples", "Sent", "Mean load", "Most queued or in flight", "Paused",
                         "Marks", "Rate or window"}};
  for (const sim::WatchResult& watch : watches) rows.push_back(watch_row(watch));
  return text_table(rows, "lrrrrrrl");
}

std::string bottleneck_line(const sim::Result& result) {
  return result.bottleneck.sentence.empty() ? "" : printable(result.bottleneck.sentence) + '\n';
}

}  // namespace weft::report
