#include "sim/analysis/job_metrics.h"

#include <algorithm>
#include <utility>

#include "core/mean.h"
#include "sim/analysis/flow_tails.h"
#include "workload/library/tuner.h"
#include "workload/ranks/layout.h"

namespace weft::sim {
namespace {

using workload::Purpose;

CollectiveResult metrics_of(const workload::CollectiveWork& work, Time time, std::uint32_t gpus) {
  CollectiveResult result{work.collective.kind, work.collective.size, gpus, time / work.iterations};
  for (const workload::SweepPoint& point : work.listed) {
    if (point.size == result.size) result.measured = point.measured;
  }
  if (time == Time()) return result;
  result.algbw = work.collective.size.real() * work.iterations / time.in_seconds() / 1e9;
  result.busbw = result.algbw * workload::bus_factor(result.kind, gpus);
  return result;
}

// Without stages there is no bubble: a GPU that ends early waits for the traffic of those that have not.
void count_idle_as_traffic(workload::GpuTime& time, const workload::TrainingWork& work, std::uint32_t gpus) {
  if (work.pp == 1)
    time[gpus > work.tp ? Purpose::kData : Purpose::kTensor] += std::exchange(time[Purpose::kIdle], Time());
}

TrainingResult metrics_of(const workload::TrainingWork& work, const JobResult& job, std::uint32_t gpus) {
  constexpr double kSecondsInDay = 86'400;
  TrainingResult result{workload::shape_of(work, gpus), *job.time / work.iterations, *job.gpu_time};
  for (Time& part : result.gpu_time.by_purpose) part = part / work.iterations;
  if (result.step_time > Time())
    result.tflops_per_gpu = result.shape.model_flops / gpus / result.step_time.in_seconds() / 1e12;
  if (const std::optional<double> peak = work.peak_tflops()) result.mfu = result.tflops_per_gpu / *peak;
  if (work.tokens) {
    const double steps = *work.tokens / static_cast<double>(result.shape.step_tokens);
    result.days_to_train = steps * result.step_time.in_seconds() / kSecondsInDay;
  }
  return result;
}

std::optional<SlowestGpu> slowest_of(std::span<const Time> compute_by_rank, const workload::Layout& layout) {
  constexpr double kNoticeablyLonger = 1.01;
  const auto longest = std::ranges::max_element(compute_by_rank);
  if (*longest <= mean_of(compute_by_rank).scaled(kNoticeablyLonger)) return std::nullopt;
  return SlowestGpu{layout.gpus_by_rank()[static_cast<std::size_t>(longest - compute_by_rank.begin())],
                    *longest};
}

CompletionTimes summarize(std::vector<Time> times) {
  std::ranges::sort(times);
  const auto percentile = [&](std::size_t percent) {
    return times[divide_up<std::size_t>(times.size() * percent, 100) - 1];
  };
  return {times.front(), mean_of(times), percentile(50), percentile(99), times.back()};
}

}  // namespace

void add_flows(Result& result, JobResult& job, const Setup& setup, JobId id,
               std::span<const workload::Transfer> transfers) {
  std::vector<Time> times;
  if (result.flows.empty()) result.flows.reserve(transfers.size());
  for (const workload::Transfer& transfer : transfers) {
    const auto [source, destination, scale_up] = transfer.ends;
    const Rate rate = scale_up
                          ? setup.scenario.cluster.scale_up_rate
                          : std::min(setup.topology->nic_rate(source), setup.topology->nic_rate(destination));
    result.flows.push_back({id, source, destination, transfer.size, transfer.start, transfer.received,
                            transfer.end, rate.time_for(transfer.size), scale_up});
    if (!transfer.end) continue;
    times.push_back(*transfer.end - *transfer.start);
    result.time = std::max(result.time, *transfer.end);
  }
  add_flow_tails(job, setup, id, std::span(result.flows).last(transfers.size()));
  job.finished_flows = times.size();
  if (!times.empty()) job.fct = summarize(std::move(times));
}

void add_job_metrics(JobResult& job, const workload::JobSpec& spec, const workload::Job& placed,
                     std::span<const Time> compute_by_rank) {
  // A job that is left out, so that another runs alone, has no layout.
  if (!job.time || !job.gpu_time || placed.layout() == nullptr) return;
  const auto gpus = static_cast<std::uint32_t>(placed.gpus().size());
  if (const auto* work = std::get_if<workload::CollectiveWork>(&spec.work)) {
    job.collective = metrics_of(*work, *job.time, gpus);
    const workload::Layout& layout = *placed.layout();
    const workload::Call call{workload::GroupId{0}, work->collective};
    if (!layout.tuning().library.is_ideal() && layout.has_traffic(call))
      job.collective->choice = choose(call.collective, layout.group(call.group), layout.tuning());
  }
  if (const auto* work = std::get_if<workload::TrainingWork>(&spec.work)) {
    count_idle_as_traffic(*job.gpu_time, *work, gpus);
    job.training = metrics_of(*work, job, gpus);
  }
  const Time compute = (*job.gpu_time)[Purpose::kCompute];
  if (compute == Time()) return;
  job.slowest_gpu = slowest_of(compute_by_rank, *placed.layout());
  job.utilization = {ratio(compute, *job.time), ratio(compute, compute + job.gpu_time->exposed())};
}

}  // namespace weft::sim
