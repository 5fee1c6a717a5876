#include "app/report/run/csv.h"

#include <fmt/core.h>

#include <algorithm>
#include <ostream>

#include "app/report/run/long_runs.h"
#include "core/text/text.h"

namespace weft::report {
namespace {

// Exact to the picosecond, and never with an exponent. An empty time is an empty cell.
std::string time_cell(std::optional<Time> time) {
  if (!time) return "";
  std::string text = fmt::format("{}.{:06}", *time / Time::us(1), (*time % Time::us(1)).in_ps());
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

std::vector<std::string> job_cells(const sim::Result& result) {
  std::vector<std::string> cells;
  cells.reserve(result.jobs.size());
  for (const sim::JobResult& job : result.jobs) cells.push_back(csv_cell(job.name));
  return cells;
}

}  // namespace

std::string csv_cell(std::string_view text) {
  constexpr std::string_view kFormulaStarts = "=+-@";
  std::string cell;
  bool at_start = true;
  for (const char c : printable(text)) {
    if (at_start && kFormulaStarts.find(c) != std::string_view::npos) cell += '\'';
    // Where the list separator is ";", a spreadsheet starts a new cell after one.
    at_start = c == ';' || (at_start && (c == ' ' || c == '"'));
    cell.append(c == '"' ? 2 : 1, c);
  }
  return cell.find_first_of(",;\"") == std::string::npos ? cell : fmt::format("\"{}\"", cell);
}

void write_flows_csv(std::ostream& out, const RunRecord& run) {
  const std::vector<std::string> jobs = job_cells(run.result);
  const auto host_cell = [&](GpuId host) {
    const bool has_name = index_of(host) >= run.result.fabric.gpus || !run.servers.empty();
    return has_name ? csv_cell(run.node_name(node_of(host))) : std::to_string(index_of(host));
  };
  out << "job,src,dst,bytes,start_us,end_us,fct_us,received_us,ideal_us\n";
  for (const sim::FlowResult& flow : run.result.flows) {
    const auto fct = flow.start && flow.end ? std::optional(*flow.end - *flow.start) : std::nullopt;
    out << fmt::format("{},{},{},{},{},{},{},{},{}\n", jobs.at(index_of(flow.job)), host_cell(flow.source),
                       host_cell(flow.destination), flow.size.count(), time_cell(flow.start),
                       time_cell(flow.end), time_cell(fct), time_cell(flow.received), time_cell(flow.ideal));
  }
}

void write_links_csv(std::ostream& out, const RunRecord& run) {
  out << "from,to,port,rate_gbps,wire_bytes,load,peak_queue_bytes,ecn_marks,trims,drops,paused_us\n";
  for (const sim::LinkResult& link : run.result.links) {
    if (run.lacks_cable(std::min(link.from, link.to))) continue;
    out << fmt::format("{},{},{},{},{},{:.6f},{},{},{},{},{}\n", csv_cell(run.node_name(link.from)),
                       csv_cell(run.node_name(link.to)), link.port, link.rate.in_gbps(),
                       link.wire_bytes.count(), link.load, link.peak_queue.count(), link.ecn_marks,
                       link.trims, link.drops, time_cell(link.paused));
  }
}

void write_watch_csv(std::ostream& out, const RunRecord& run) {
  out << "watched,start_us,end_us,load,sent_gbps,queue_bytes,paused_us,marks,rate_gbps,window_bytes\n";
  for (const sim::WatchResult& watch : run.result.watches) {
    const std::string name = csv_cell(watch.name);
    for (const sim::WatchSample& step : watch.samples) {
      out << fmt::format(
          "{},{},{},{:.6f},{:.3f},{},{},{},{},{}\n", name, time_cell(step.start), time_cell(step.end),
          step.load, goodput_gbps(step.sent, step.end - step.start).value_or(0), step.queue.count(),
          time_cell(step.paused), step.marks, step.rate ? fmt::format("{:.3f}", step.rate->in_gbps()) : "",
          step.window ? std::to_string(step.window->count()) : "");
    }
  }
}

void write_throughput_csv(std::ostream& out, const RunRecord& run) {
  const auto cell = [](std::optional<double> figure) { return figure ? fmt::format("{:.9g}", *figure) : ""; };
  out << "job,period,start_us,end_us,steps,of_healthy,tokens_per_s\n";
  for (std::size_t index = 0; run.sampling && index < run.result.jobs.size(); ++index) {
    const sim::JobResult& job = run.result.jobs[index];
    const study::SampledJob& sampled = run.sampling->jobs[index];
    for (const flow::Stretch& stretch : sampled.stretches) {
      out << fmt::format("{},{},{},{},{},{},{}\n", csv_cell(job.name), name_of(stretch.kind),
                         time_cell(stretch.start), time_cell(stretch.end), stretch.steps,
                         cell(relative_throughput(stretch, sampled)), cell(tokens_per_second(stretch, job)));
    }
  }
}

void write_timeline_csv(std::ostream& out, const RunRecord& run) {
  const sim::Timeline& timeline = run.result.timeline;
  const std::vector<std::string> jobs = job_cells(run.result);
  out << "job,start_us,end_us,bytes,goodput_gbps\n";
  for (std::size_t job = 0; job < timeline.delivered.size(); ++job) {
    Time start;
    for (const Bytes delivered : timeline.delivered[job]) {
      // The run ends within its last step.
      const Time end =
          start < run.result.time ? std::min(start + timeline.step, run.result.time) : start + timeline.step;
      out << fmt::format("{},{},{},{},{:.3f}\n", jobs.at(job), time_cell(start), time_cell(end),
                         delivered.count(), goodput_gbps(delivered, end - start).value_or(0));
      start += timeline.step;
    }
  }
}

}  // namespace weft::report
