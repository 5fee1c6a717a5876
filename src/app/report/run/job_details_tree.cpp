// The details of a job in JSON.
#include "app/report/output/json.h"
#include "app/report/run/job_details.h"

namespace weft::report {
namespace {

using workload::Purpose;

Value collective_tree(const sim::CollectiveResult& collective) {
  const std::optional<workload::Choice>& choice = collective.choice;
  return Value::table({{"size_bytes", collective.size.count()},
                       {"time_us", collective.time.in_us()},
                       {"algbw_gbytes_per_s", collective.algbw},
                       {"busbw_gbytes_per_s", collective.busbw},
                       {"measured_us", microseconds(collective.measured)},
                       {"error", sim::error_of(collective)},
                       {"algorithm", choice ? Value(name_of(choice->algorithm)) : Value()},
                       {"protocol", choice ? Value(name_of(choice->protocol)) : Value()},
                       {"channels", choice ? Value(choice->channels) : Value()}});
}

Value training_tree(const sim::TrainingResult& training) {
  const workload::TrainingShape& shape = training.shape;
  const workload::GpuTime& time = training.gpu_time;
  Value exposed = Value::table();
  for (const Purpose purpose : workload::kParallelisms) exposed.set(name_of(purpose), time[purpose].in_us());
  return Value::table({{"step_time_us", training.step_time.in_us()},
                       {"compute_us", time[Purpose::kCompute].in_us()},
                       {"pipeline_bubble_us", time[Purpose::kIdle].in_us()},
                       {"exposed_us", std::move(exposed)},
                       {"checkpoints_us", time[Purpose::kCheckpoint].in_us()},
                       {"restarts_us", time[Purpose::kOther].in_us()},
                       {"days_to_train", training.days_to_train},
                       {"tflops_per_gpu", training.tflops_per_gpu},
                       {"mfu", training.mfu},
                       {"memory_bytes", shape.memory.count()},
                       {"parameters", shape.parameters},
                       {"dp", shape.dp},
                       {"micro_batches", shape.micro_batches},
                       {"step_tokens", shape.step_tokens},
                       {"step_flops", shape.step_flops},
                       {"size_bytes", Value::table({{"tensor", shape.tensor_bytes.count()},
                                                    {"context", shape.context_bytes.count()},
                                                    {"pipeline", shape.pipeline_bytes.count()},
                                                    {"data", shape.gradient_bytes.count()},
                                                    {"expert", shape.expert_bytes.count()}})}});
}

Value gpu_time_tree(const workload::GpuTime& time) {
  return Value::table({{"compute", time[Purpose::kCompute].in_us()},
                       {"communication", time.exposed().in_us()},
                       {"idle", time[Purpose::kIdle].in_us()}});
}

Value transfer_time_tree(const sim::TransferTime& time) {
  return Value::table({{"host", time.host.in_us()},
                       {"wire", time.wire.in_us()},
                       {"queueing", time.queueing.in_us()},
                       {"retransmission", time.retransmission.in_us()}});
}

Value percentiles_tree(const std::optional<sim::Percentiles>& times) {
  if (!times) return {};
  return Value::table({{"p50", times->p50.in_us()},
                       {"p99", times->p99.in_us()},
                       {"p999", times->p999.in_us()},
                       {"max", times->max.in_us()}});
}

Value size_group_tree(const sim::SizeGroup& group) {
  return Value::table({{"largest_bytes", group.largest.count()},
                       {"flows", group.flows},
                       {"p50", group.p50},
                       {"p95", group.p95},
                       {"p99", group.p99}});
}

}  // namespace

void add_job_details(Value& tree, const sim::JobResult& job, const study::JobStudy& study) {
  tree.set("busbw_gbytes_per_s", job.collective ? Value(job.collective->busbw) : Value());
  tree.set("gpu_utilization", job.utilization ? Value(job.utilization->of_time) : Value());
  tree.set("gpu_utilization_without_idle", job.utilization ? Value(job.utilization->without_idle) : Value());
  tree.set("scale_up_bytes", job.scale_up_bytes.count());
  tree.set("gpu_time_us", job.gpu_time ? gpu_time_tree(*job.gpu_time) : Value());
  tree.set("transfer_time_us", job.transfer_time ? transfer_time_tree(*job.transfer_time) : Value());
  tree.set("packet_latency_us", percentiles_tree(job.packet_latency));
  tree.set("request_latency_us", percentiles_tree(job.request_latency));
  tree.set("slowdown_by_size",
           job.slowdown_by_size.empty() ? Value() : list_of(job.slowdown_by_size, size_group_tree));
  tree.set("collective", job.collective ? collective_tree(*job.collective) : Value());
  tree.set("training", job.training ? training_tree(*job.training) : Value());
  const std::optional<sim::SlowestGpu>& slowest = job.slowest_gpu;
  tree.set("slowest_gpu",
           slowest ? Value::table({{"gpu", index_of(slowest->gpu)}, {"compute_us", slowest->compute.in_us()}})
                   : Value());
  tree.set("alone_us", microseconds(study.alone));
  tree.set("slowdown", slowdown(job, study));
  Value sweep = study.sweep.empty() ? Value() : Value::list();
  for (const sim::CollectiveResult& point : study.sweep) sweep.items.push_back(collective_tree(point));
  tree.set("sweep", std::move(sweep));
  if (!study.unfinished.empty()) tree.set("unfinished_runs", text_list(study.unfinished));
}

}  // namespace weft::report
