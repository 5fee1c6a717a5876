// Sampled runs, long faults and weeks of failures in JSON.
#include <cmath>

#include "app/report/output/json.h"
#include "app/report/run/long_runs.h"
#include "sim/study/operations/history.h"

namespace weft::report {
namespace {

double steps_per_second(const flow::Stretch& stretch) {
  return stretch.steps > 0 ? static_cast<double>(stretch.steps) / (stretch.end - stretch.start).in_seconds()
                           : 0;
}

Value phase_tree(const study::PhaseResult& phase) {
  return Value::table({{"job", index_of(phase.job)},
                       {"operation", phase.operation},
                       {"sites", phase.sites},
                       {"beside", text_list(phase.beside)},
                       {"faults", list_of(phase.faults, [](std::uint32_t fault) { return Value(fault); })},
                       {"share_of_step", phase.share_of_step},
                       {"times_simulated", phase.times_simulated},
                       {"times_run", phase.times_run},
                       {"time_us", microseconds(phase.time)},
                       {"uncertainty", phase.uncertainty},
                       {"settled", phase.settled}});
}

Value sampling_tree(const study::Sampling& sampling) {
  return Value::table({{"runs", sampling.runs},
                       {"packets_simulated", sampling.packets_simulated},
                       {"packets_represented", std::round(sampling.packets_represented)},
                       {"phases", list_of(sampling.phases, phase_tree)}});
}

Value sampled_job_tree(const study::SampledJob& sampled, const sim::JobResult& job) {
  const auto stretch_tree = [&](const flow::Stretch& stretch) {
    return Value::table({{"period", name_of(stretch.kind)},
                         {"start_us", stretch.start.in_us()},
                         {"end_us", stretch.end.in_us()},
                         {"steps", stretch.steps},
                         {"of_healthy", relative_throughput(stretch, sampled)},
                         {"tokens_per_s", tokens_per_second(stretch, job)}});
  };
  return Value::table({{"error", sampled.error},
                       {"steps", sampled.steps},
                       {"steps_walked", sampled.steps_walked},
                       {"healthy_time_us", microseconds(sampled.healthy_time)},
                       {"gpu_hours_lost", sampled.gpu_hours_lost},
                       {"restarts", sampled.restarts},
                       {"throughput", list_of(sampled.stretches, stretch_tree)}});
}

Value figure_tree(const study::Operations::Figure& figure) {
  return Value::table(
      {{"drawn", figure.drawn}, {"mean", figure.mean}, {"p5", figure.p5}, {"p95", figure.p95}});
}

Value cost_tree(const study::FailureCost& cost) {
  return Value::table({{"element", cost.element},
                       {"stall_us", cost.stall.in_us()},
                       {"slowdown", cost.slowdown},
                       {"causes_restart", cost.restarts},
                       {"settled", cost.settled}});
}

Value operations_tree(const study::Operations& operations) {
  Value classes = Value::list();
  for (const study::FailureClass& each : operations.classes) {
    classes.items.push_back(
        Value::table({{"kind", name_of(each.kind)},
                      {"tier", each.is_of_network() ? Value(each.tier) : Value()},
                      {"at_nic", each.at_nic},
                      {"elements", each.elements},
                      {"expected_events", expected_events(each, operations.duration)},
                      {"events", operations.events[classes.items.size()]},
                      {"restarts", operations.losses[classes.items.size()].restarts},
                      {"gpu_hours_lost", operations.losses[classes.items.size()].gpu_hours},
                      {"costs", list_of(each.costs, cost_tree)}}));
  }
  return Value::table(
      {{"duration_s", operations.duration.count()},
       {"histories", operations.histories},
       {"availability", figure_tree(operations.availability)},
       {"restarts", figure_tree(operations.restarts)},
       {"gpu_hours_lost", figure_tree(operations.gpu_hours_lost)},
       {"cost_usd", figure_tree(operations.cost_usd)},
       {"network", Value::table({{"restarts", operations.to_network.restarts},
                                 {"gpu_hours_lost", operations.to_network.gpu_hours},
                                 {"cost_usd", operations.to_network.gpu_hours * operations.gpu_hour_usd}})},
       {"gpu_hours_in_checkpoints", operations.gpu_hours_in_checkpoints},
       {"spare_servers", operations.spare_servers},
       {"days_to_train", operations.days_to_train ? figure_tree(*operations.days_to_train) : Value()},
       {"classes", std::move(classes)}});
}

}  // namespace

std::optional<double> relative_throughput(const flow::Stretch& stretch, const study::SampledJob& job) {
  if (!job.healthy_time) return std::nullopt;
  return steps_per_second(stretch) * job.healthy_time->in_seconds() / static_cast<double>(job.steps);
}

std::optional<double> tokens_per_second(const flow::Stretch& stretch, const sim::JobResult& job) {
  if (!job.training) return std::nullopt;
  return steps_per_second(stretch) * static_cast<double>(job.training->shape.step_tokens);
}

void add_long_runs(Value& tree, const RunRecord& run) {
  std::vector<Value>& jobs = tree.find("jobs")->items;
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    jobs[job].set("sampled",
                  run.sampling ? sampled_job_tree(run.sampling->jobs[job], run.result.jobs[job]) : Value());
    jobs[job].set("operations", run.operations.empty() ? Value() : operations_tree(run.operations[job]));
  }
  tree.set("sampling", run.sampling ? sampling_tree(*run.sampling) : Value());
}

}  // namespace weft::report
