#include "app/report/compare/metrics.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "app/report/output/text_table.h"
#include "app/report/plan.h"
#include "core/text/text.h"

namespace weft::report {
namespace {

using Scope = Metric::Scope;

std::string show_time(double us) { return readable(Time::ps(std::llround(us * 1e6))); }
std::string show_bandwidth(double rate) { return fmt::format("{:.{}f} GB/s", rate, rate < 10 ? 2 : 1); }
std::string show_factor(double factor) { return fmt::format("{:.2f}", factor); }

std::optional<double> quotient(std::optional<double> part, std::optional<double> whole) {
  return part && whole > 0 ? std::optional(*part / *whole) : std::nullopt;
}

std::optional<double> bound_share_of_run(const Value& run) {
  double bound = 0;
  for (const Value& job : run.at("jobs").items) {
    bound =
        std::max(bound, job.at("start_us").number().value_or(0) + job.at("ideal_us").number().value_or(0));
  }
  return quotient(bound, run.at("time_us").number());
}

// The most that one fault took while the run lasted.
std::optional<double> share_lost(const Value& run, std::string_view key) {
  std::optional<double> most;
  for (const Value& fault : run.at("faults").items) {
    const bool happened = fault.at("at_us").number() <= run.at("time_us").number();
    most = std::max(most.value_or(0), happened ? fault.at(key).number().value_or(0) : 0);
  }
  return most;
}

// A sampled run has counted only its samples.
std::optional<double> if_counted(const Value& run, std::optional<double> count) {
  return run.at("sampling.runs").number() ? std::nullopt : count;
}

std::optional<double> restarts_of(const Value& job) {
  const std::optional<double> drawn = job.at("operations.restarts.mean").number();
  if (drawn) return drawn;
  return job.at("sampled.healthy_time_us").number() ? job.at("sampled.restarts").number() : std::nullopt;
}

std::optional<double> gpu_hours_lost_by(const Value& job) {
  const std::optional<double> drawn = job.at("operations.gpu_hours_lost.mean").number();
  return drawn ? drawn : job.at("sampled.gpu_hours_lost").number();
}

std::optional<double> dollars_lost_by(const Value& job) {
  return job.at("operations.cost_usd.mean").number();
}

std::optional<double> dollars_lost_to_network_by(const Value& job) {
  return job.at("operations.network.cost_usd").number();
}

template <std::optional<double> (*Read)(const Value&)>
std::optional<double> sum_over_jobs(const Value& run) {
  std::optional<double> sum;
  for (const Value& job : run.at("jobs").items) {
    if (const std::optional<double> own = Read(job)) sum = sum.value_or(0) + *own;
  }
  return sum;
}

std::optional<double> time_of(const Value& job_or_run) { return job_or_run.at("time_us").number(); }

constexpr auto kMetrics = std::to_array<Metric>({
    {"time", "time_us", "Time", "time", Scope::kJob, false, time_of, show_time, time_of},
    {"bound", "bound_share", "Bound/time", "share of the lower bound", Scope::kJob, true,
     [](const Value& job) { return quotient(job.at("ideal_us").number(), time_of(job)); }, readable_percent,
     bound_share_of_run},
    {"busbw", "busbw_gbytes_per_s", "busbw", "bus bandwidth", Scope::kJob, true,
     [](const Value& job) { return job.at("busbw_gbytes_per_s").number(); }, show_bandwidth},
    {"utilization", "gpu_utilization", "GPU use", "GPU utilisation", Scope::kJob, true,
     [](const Value& job) { return job.at("gpu_utilization").number(); }, readable_percent},
    {"p99", "fct_p99_us", "FCT p99", "tail completion time", Scope::kJob, false,
     [](const Value& job) { return job.at("fct_us.p99").number(); }, show_time},
    {"requests", "request_p99_us", "Request p99", "tail latency of requests", Scope::kJob, false,
     [](const Value& job) { return job.at("request_latency_us.p99").number(); }, show_time},
    {"slowdown", "slowdown", "Slowdown", "slowdown", Scope::kJob, false,
     [](const Value& job) { return job.at("slowdown").number(); }, show_factor},
    {"lost", "lost_packets", "Lost", "packets lost", Scope::kRun, false,
     [](const Value& run) {
       return if_counted(run, run.at("counters.drops").number().value_or(0) +
                                  run.at("counters.trims").number().value_or(0));
     },
     rounded_count},
    {"pauses", "pfc_pauses", "Pauses", "pauses", Scope::kRun, false,
     [](const Value& run) { return if_counted(run, run.at("counters.pfc_pauses").number()); }, rounded_count},
    {"tier-hit", "capacity_share", "Tier hit", "capacity lost to faults", Scope::kRun, false,
     [](const Value& run) { return share_lost(run, "capacity_share"); }, readable_percent},
    {"nic-hit", "nic_capacity_share", "NIC hit", "share of a NIC lost to faults", Scope::kRun, false,
     [](const Value& run) { return share_lost(run, "nic_capacity_share"); }, readable_percent},
    {"error", "sampling_error", "Error", "error estimate", Scope::kJob, false,
     [](const Value& job) { return job.at("sampled.error").number(); }, readable_percent},
    {"availability", "availability", "Availability", "availability", Scope::kJob, true,
     [](const Value& job) { return job.at("operations.availability.mean").number(); }, readable_availability},
    {"restarts", "restarts", "Restarts", "restarts", Scope::kJob, false, restarts_of, readable_figure,
     sum_over_jobs<restarts_of>},
    {"gpu-hours", "gpu_hours_lost", "GPU-h lost", "GPU-hours lost", Scope::kJob, false, gpu_hours_lost_by,
     readable_figure, sum_over_jobs<gpu_hours_lost_by>},
    {"loss", "loss_usd", "Loss", "dollars lost", Scope::kJob, false, dollars_lost_by, readable_cost,
     sum_over_jobs<dollars_lost_by>},
    {"network-loss", "network_loss_usd", "By network", "dollars lost to the network", Scope::kJob, false,
     dollars_lost_to_network_by, readable_cost, sum_over_jobs<dollars_lost_to_network_by>},
    {"days", "days_to_train", "Days", "days to train", Scope::kJob, false,
     [](const Value& job) { return job.at("operations.days_to_train.mean").number(); }, readable_figure},
    {"switches", "switches", "Switches", "switches", Scope::kFabric, false,
     [](const Value& fabric) { return fabric.at("switches").number(); }, rounded_count},
    {"optics", "transceivers", "Optics", "transceivers", Scope::kFabric, false,
     [](const Value& fabric) { return fabric.at("transceivers").number(); }, rounded_count},
    {"power", "power_kw", "Power", "power", Scope::kFabric, false,
     [](const Value& fabric) { return fabric.at("power_kw").number(); }, readable_power},
    {"cost", "cost_usd", "Cost", "cost", Scope::kFabric, false,
     [](const Value& fabric) { return fabric.at("cost_usd").number(); }, readable_cost},
});

}  // namespace

bool Metric::follows_time() const {
  constexpr auto kNames =
      std::to_array<std::string_view>({"time", "bound", "busbw", "utilization", "slowdown", "days"});
  return std::ranges::find(kNames, name) != kNames.end();
}

bool Metric::is_judged_by_shortfall() const { return name == "availability"; }

std::span<const Metric> metrics() { return kMetrics; }

const Metric* find_metric(std::string_view name) {
  for (const Metric& metric : kMetrics) {
    if (metric.name == name || metric.key == name) return &metric;
  }
  return nullptr;
}

std::optional<double> Figure::of(const Value& run, const Value& fabric) const {
  if (metric->scope != Scope::kJob) return metric->read(metric->scope == Scope::kRun ? run : fabric);
  const std::vector<Value>& jobs = run.at("jobs").items;
  if (job) return *job < jobs.size() ? metric->read(jobs[*job]) : std::nullopt;
  if (metric->read_run != nullptr) return metric->read_run(run);
  std::optional<double> worst;
  for (const Value& each : jobs) {
    const std::optional<double> value = metric->read(each);
    if (value && (!worst || (*value < *worst) == metric->more_is_better)) worst = value;
  }
  return worst;
}

}  // namespace weft::report
