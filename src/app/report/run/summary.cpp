#include "app/report/run/summary.h"

#include <fmt/core.h>

#include "app/report/output/text_table.h"
#include "app/report/run/job_details.h"
#include "app/report/run/link_report.h"
#include "app/report/run/long_runs.h"
#include "core/text/text.h"

namespace weft::report {
namespace {

constexpr const char* kNothing = "-";

Row job_row(const sim::JobResult& job) {
  const bool finished = job.status == sim::Status::kFinished && job.time;
  Row row{job.name,
          finished ? readable(*job.time) : fmt::format("unfinished ({})", name_of(job.status)),
          readable(job.ideal),
          finished && *job.time > Time() ? readable_percent(ratio(job.ideal, *job.time)) : kNothing,
          readable(job.bytes),
          job.finished_flows == job.flows
              ? grouped(job.flows)
              : fmt::format("{} of {}", grouped(job.finished_flows), grouped(job.flows))};
  for (const auto time :
       {&sim::CompletionTimes::p50, &sim::CompletionTimes::p99, &sim::CompletionTimes::max}) {
    row.push_back(job.fct ? readable(*job.fct.*time) : kNothing);
  }
  return row;
}

std::string jobs_table(const std::vector<sim::JobResult>& jobs) {
  std::vector<Row> rows{
      {"Job", "Time", "Lower bound", "Bound/time", "Payload", "Flows", "FCT p50", "p99", "max"}};
  for (const sim::JobResult& job : jobs) rows.push_back(job_row(job));
  return text_table(rows, "lrrrrrrrr");
}

std::string elements_hit(const sim::FaultResult& fault) {
  if (fault.elements.empty()) return "nothing";
  if (fault.elements.size() == 1) return fault.elements.front();
  return fmt::format("{} and {} more", fault.elements.front(), grouped(fault.elements.size() - 1));
}

std::string printable_lines(std::string_view text) {
  std::string lines;
  for (const std::string_view line : split(text, '\n')) lines.append(printable(line)).push_back('\n');
  return lines;
}

std::string verdict(const sim::Result& result) {
  if (result.status == sim::Status::kFinished) return fmt::format("Finished at {}.\n", readable(result.time));
  return fmt::format("NOT FINISHED: {} at {}.\n{}", name_of(result.status), readable(result.time),
                     printable_lines(result.diagnosis));
}

}  // namespace

std::string counters_table(const Counters& counters,
                           const std::optional<fabric::SchedulingStats>& scheduling) {
  Row cells;
  for (const CounterField& field : kCounterFields) {
    const std::uint64_t count = counters.*field.member;
    if (count != 0) cells.insert(cells.end(), {std::string(field.key), grouped(count)});
  }
  for (const auto& [key, member] : fabric::kSchedulingFields) {
    const auto count = static_cast<std::uint64_t>(scheduling ? *scheduling.*member : 0);
    if (count != 0) cells.insert(cells.end(), {std::string(key), grouped(count)});
  }
  std::vector<Row> rows((cells.size() / 2 + 1) / 2);
  for (std::size_t i = 0; i < cells.size(); i += 2) {
    Row& row = rows[i / 2 % rows.size()];
    if (!row.empty()) row.emplace_back();
    row.insert(row.end(), {cells[i], cells[i + 1]});
  }
  return text_table(rows, "lrllr");
}

std::string faults_table(const std::vector<sim::FaultResult>& faults, bool with_jobs) {
  std::vector<Row> rows{{"Fault", "Hit", "From", "Until", "Of its tier", "Of a NIC", "Packets lost",
                         "Connections", "Recovery"}};
  for (const sim::FaultResult& fault : faults) {
    rows.push_back({std::string(name_of(fault.kind)), elements_hit(fault), readable(fault.at),
                    fault.until ? readable(*fault.until) : kNothing, readable_percent(fault.capacity_share),
                    readable_percent(fault.nic_capacity_share), grouped(fault.packets_lost),
                    grouped(fault.connections_touched),
                    fault.recovery ? readable(*fault.recovery) : kNothing});
  }
  if (!with_jobs) {
    for (Row& row : rows) row.resize(row.size() - 2);
  }
  return text_table(rows, "llrrrrrrr");
}

std::string describe(const sim::FabricSummary& fabric) {
  const std::string storage =
      fabric.storage_nodes > 0 ? ", " + counted(fabric.storage_nodes, "storage node") : "";
  return fmt::format("{}{}, {}, {}, {}, {}", counted(fabric.gpus, "GPU"), storage,
                     counted(fabric.planes, "plane"), counted(fabric.tiers, "tier"),
                     counted(fabric.switches, "switch", "switches"), counted(fabric.links, "link"));
}

std::string notes_text(const std::vector<std::string>& notes) {
  std::string text;
  for (const std::string& note : notes) text.append("Note: ").append(printable_lines(note));
  return text;
}

std::string summary(const RunRecord& run) {
  const sim::Result& result = run.result;
  const std::string notes = notes_text(result.notes);
  std::string text =
      fmt::format("Design {}, seed {}: {}\n", printable(run.design), run.seed, describe(result.fabric));
  std::vector<std::string> parts = job_detail_tables(run);
  parts.insert(parts.begin(), jobs_table(result.jobs));
  std::ranges::move(long_run_tables(run), std::back_inserter(parts));
  parts.insert(parts.end(), {counters_table(result.counters, result.scheduling),
                             result.faults.empty() ? "" : faults_table(result.faults), links_table(run),
                             watch_table(result.watches), bottleneck_line(result), notes, verdict(result)});
  for (const std::string& part : parts) {
    if (!part.empty()) text.append("\n").append(part);
  }
  return text;
}

}  // namespace weft::report
