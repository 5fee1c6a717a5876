// The details of jobs as tables.
#include <fmt/core.h>

#include <algorithm>

#include "app/report/run/job_details.h"
#include "core/text/quantity_text.h"
#include "core/text/text.h"
#include "workload/library/nccl_tests.h"

namespace weft::report {
namespace {

using workload::CollectiveKind;
using workload::Purpose;

// Empty if there is only the heading.
std::string table_if_any(const std::vector<Row>& rows, std::string_view alignment) {
  return rows.size() > 1 ? text_table(rows, alignment) : "";
}

// "tree, ll128, 16 channels". Empty with the ideal library.
std::string choice_text(const sim::CollectiveResult& result) {
  if (!result.choice) return "";
  return fmt::format("{}, {}, {}", name_of(result.choice->algorithm), name_of(result.choice->protocol),
                     counted(result.choice->channels, "channel"));
}

// The last column of the rows is kept only if some row has a choice to show there.
std::string table_with_choices(std::vector<Row> rows, const std::string& alignment) {
  const bool has_any =
      std::any_of(rows.begin() + 1, rows.end(), [](const Row& row) { return !row.back().empty(); });
  if (has_any) return text_table(rows, alignment + 'l');
  for (Row& row : rows) row.pop_back();
  return table_if_any(rows, alignment);
}

std::string collectives_table(const std::vector<sim::JobResult>& jobs) {
  std::vector<Row> rows{
      {"Job", "Collective", "GPUs", "Size", "Time of one", "algbw (GB/s)", "busbw (GB/s)", "Run as"}};
  for (const sim::JobResult& job : jobs) {
    if (const auto& each = job.collective) {
      rows.push_back({job.name, std::string(name_of(each->kind)), grouped(each->gpus), to_text(each->size),
                      readable(each->time), fmt::format("{:.2f}", each->algbw),
                      fmt::format("{:.2f}", each->busbw), choice_text(*each)});
    }
  }
  return table_with_choices(std::move(rows), "llrrrrr");
}

// A trace has no steps, and no purpose for its traffic.
std::string gpu_time_table(const sim::JobResult& job) {
  const std::optional<sim::TrainingResult>& training = job.training;
  const Time whole = training ? training->step_time : *job.time;
  const workload::GpuTime& time = training ? training->gpu_time : *job.gpu_time;
  std::vector<Row> rows{{"", training ? "Step" : "Time", readable(whole)}};
  const auto add = [&](const std::string& name, Purpose purpose) {
    if (time[purpose] > Time())
      rows.push_back({"", name, readable(time[purpose]), readable_percent(ratio(time[purpose], whole))});
  };
  add("Compute", Purpose::kCompute);
  add(training ? "Pipeline bubble" : "Idle", Purpose::kIdle);
  for (const Purpose purpose : workload::kParallelisms) add("Exposed " + traffic_of(purpose), purpose);
  add("Waiting for checkpoints", Purpose::kCheckpoint);
  add(training ? "Restarts" : "Exposed communication", Purpose::kOther);
  rows.push_back({"", "GPU utilisation", "", readable_percent(job.utilization->of_time)});
  rows.push_back({"", "The same without idle time", "", readable_percent(job.utilization->without_idle)});
  if (const auto& slowest = job.slowest_gpu) {
    const double excess = ratio(slowest->compute, (*job.gpu_time)[Purpose::kCompute]) - 1;
    rows.push_back({"", "Slowest to compute, over the mean", fmt::format("GPU {}", index_of(slowest->gpu)),
                    "+" + readable_percent(excess)});
  }
  if (training) {
    rows.push_back({"", training->mfu ? "TFLOP/s of a GPU, and MFU" : "TFLOP/s of a GPU",
                    fmt::format("{:.1f}", training->tflops_per_gpu),
                    training->mfu ? readable_percent(*training->mfu) : ""});
    rows.push_back({"", "Memory of the fullest GPU", readable(training->shape.memory)});
  }
  if (training && training->days_to_train)
    rows.push_back({"", "Days to train", fmt::format("{:.2f}", *training->days_to_train)});
  return fmt::format("{}: {}\n{}", printable(job.name),
                     training ? describe(training->shape) : "the mean over its GPUs",
                     text_table(rows, "llrr"));
}

// Of collectives, models and traces, whose flows are whole connections and so say little of one transfer.
std::string transfer_time_table(const std::vector<sim::JobResult>& jobs) {
  std::vector<Row> rows{{"Job", "NIC transfers", "Mean time", "Host", "Wire", "Queueing", "Retransmission"}};
  for (const sim::JobResult& job : jobs) {
    if (!job.transfer_time || !job.gpu_time) continue;
    const sim::TransferTime& time = *job.transfer_time;
    Row& row = rows.emplace_back(Row{job.name, grouped(time.transfers), readable(time.total())});
    for (const Time part : {time.host, time.wire, time.queueing, time.retransmission}) {
      row.push_back(readable_percent(ratio(part, time.total())));
    }
  }
  return table_if_any(rows, "lrrrrrr");
}

std::string latency_table(const std::vector<sim::JobResult>& jobs) {
  std::vector<Row> rows{{"Job", "Latency of", "p50", "p99", "p99.9", "max"}};
  for (const sim::JobResult& job : jobs) {
    for (const auto& [what, times] :
         {std::pair{"a request's cache", job.request_latency}, std::pair{"a packet", job.packet_latency}}) {
      if (times)
        rows.push_back({job.name, what, readable(times->p50), readable(times->p99), readable(times->p999),
                        readable(times->max)});
    }
  }
  return table_if_any(rows, "llrrrr");
}

std::string slowdown_table(const RunRecord& run) {
  std::vector<Row> rows{{"Job", "Alone", "Together", "Slowdown"}};
  for (std::size_t index = 0; index < run.studies.size(); ++index) {
    const sim::JobResult& job = run.result.jobs[index];
    if (const auto factor = slowdown(job, run.studies[index])) {
      rows.push_back({job.name, readable(*run.studies[index].alone), readable(*job.time),
                      fmt::format("{:.3f}", *factor)});
    }
  }
  return table_if_any(rows, "lrrr");
}

std::string measured_table(const std::vector<sim::CollectiveResult>& points) {
  std::vector<Row> rows{{"Size (B)", "Measured (us)", "Simulated (us)", "Error", "Measured busbw",
                         "Simulated busbw", "Run as"}};
  for (const sim::CollectiveResult& point : points) {
    const Time measured = point.measured.value();
    const double busbw =
        point.size.real() / measured.in_seconds() / 1e9 * workload::bus_factor(point.kind, point.gpus);
    rows.push_back({std::to_string(point.size.count()), fmt::format("{:.1f}", measured.in_us()),
                    fmt::format("{:.1f}", point.time.in_us()),
                    fmt::format("{:+.1f}%", sim::error_of(point).value() * 100), fmt::format("{:.2f}", busbw),
                    fmt::format("{:.2f}", point.busbw), choice_text(point)});
  }
  return table_with_choices(std::move(rows), "rrrrrr");
}

std::string sweep_row(const sim::CollectiveResult& point) {
  constexpr Bytes kFloat = Bytes(4);
  const CollectiveKind kind = point.kind;
  const bool counts_shares = kind == CollectiveKind::kAllGather || kind == CollectiveKind::kReduceScatter ||
                             kind == CollectiveKind::kAllToAll;
  const bool sums = kind == CollectiveKind::kAllReduce || kind == CollectiveKind::kReduceScatter ||
                    kind == CollectiveKind::kReduce;
  const std::string figures = fmt::format("  {:7.{}f}  {:6.2f}  {:6.2f}  {:>5}", point.time.in_us(),
                                          point.time < Time::ms(10) ? 2 : 0, point.algbw, point.busbw, "N/A");
  return fmt::format("{:12}  {:12}  {:>8}  {:>6}  {:6}{}{}\n", point.size.count(),
                     point.size / kFloat / (counts_shares ? point.gpus : 1), "float", sums ? "sum" : "none",
                     is_chain(kind) ? 0 : -1, figures, figures);
}

// In the layout of nccl-tests. `points` are not empty.
std::string sweep_table(const std::vector<sim::CollectiveResult>& points) {
  const auto heading = [](const std::array<std::string_view, 9>& words) {
    const std::string figures =
        fmt::format("  {:>7}  {:>6}  {:>6} {:>6}", words[5], words[6], words[7], words[8]);
    std::string line = fmt::format("#{:>11}  {:>12}  {:>8}  {:>6}  {:>6}{}{}", words[0], words[1], words[2],
                                   words[3], words[4], figures, figures);
    return line.erase(line.find_last_not_of(' ') + 1) + '\n';
  };
  std::string text = fmt::format("# Collective test starting: {}_perf\n# Simulated on {}\n#\n#{:>74}{:>31}\n",
                                 workload::kNcclTestNames.at(index_of(points.front().kind)),
                                 counted(points.front().gpus, "GPU"), "out-of-place", "in-place");
  text += heading({"size", "count", "type", "redop", "root", "time", "algbw", "busbw", "#wrong"});
  text += heading({"(B)", "(elements)", "", "", "", "(us)", "(GB/s)", "(GB/s)", ""});
  double sum = 0;
  for (const sim::CollectiveResult& point : points) {
    text += sweep_row(point);
    sum += point.busbw;
  }
  text += fmt::format("# Avg bus bandwidth    : {:.6g}\n", sum / static_cast<double>(points.size()));
  std::string last;
  for (const sim::CollectiveResult& point : points) {
    if (choice_text(point) == last) continue;
    last = choice_text(point);
    text += fmt::format("# From {}: {}\n", to_text(point.size), last);
  }
  return text;
}

}  // namespace

std::string describe(const workload::TrainingShape& shape) {
  return fmt::format("{:.4g} billion parameters, {}, {} a step", static_cast<double>(shape.parameters) / 1e9,
                     counted(shape.dp, "replica"),
                     counted(shape.micro_batches, "micro-batch", "micro-batches"));
}

std::vector<std::string> job_detail_tables(const RunRecord& run) {
  std::vector<std::string> tables{collectives_table(run.result.jobs)};
  for (const sim::JobResult& job : run.result.jobs) {
    if (job.utilization) tables.push_back(gpu_time_table(job));
  }
  tables.push_back(transfer_time_table(run.result.jobs));
  tables.push_back(latency_table(run.result.jobs));
  tables.push_back(slowdown_table(run));
  for (const study::JobStudy& study : run.studies) {
    if (study.sweep.empty()) continue;
    tables.push_back(study.sweep.front().measured ? measured_table(study.sweep) : sweep_table(study.sweep));
  }
  return tables;
}

}  // namespace weft::report
