// The shape of a result in JSON.
#include "app/report/run/result_tree.h"
#include "app/report/output/json.h"
#include "app/report/run/job_details.h"
#include "app/report/run/link_report.h"
#include "app/report/run/long_runs.h"

namespace weft::report {
namespace {

Value completion_tree(const std::optional<sim::CompletionTimes>& fct) {
  if (!fct) return {};
  return Value::table({{"min", fct->min.in_us()},
                       {"mean", fct->mean.in_us()},
                       {"p50", fct->p50.in_us()},
                       {"p99", fct->p99.in_us()},
                       {"max", fct->max.in_us()}});
}

Value job_tree(const sim::JobResult& job) {
  return Value::table({{"name", job.name},
                       {"status", name_of(job.status)},
                       {"time_us", microseconds(job.time)},
                       {"ideal_us", job.ideal.in_us()},
                       {"busbw_gbytes_per_s", Value()},
                       {"gpu_utilization", Value()},
                       {"flows", job.flows},
                       {"fct_us", completion_tree(job.fct)},
                       {"finished_flows", job.finished_flows},
                       {"start_us", job.start.in_us()},
                       {"bytes", job.bytes.count()},
                       {"goodput_gbps", goodput_gbps(job.bytes, job.time)}});
}

}  // namespace

Value fabric_tree(const sim::FabricSummary& fabric) {
  return Value::table({{"gpus", fabric.gpus},
                       {"planes", fabric.planes},
                       {"tiers", fabric.tiers},
                       {"switches", fabric.switches},
                       {"links", fabric.links},
                       {"storage_nodes", fabric.storage_nodes}});
}

Value counters_tree(const Counters& counters) {
  Value table = Value::table();
  for (const CounterField& field : kCounterFields) table.set(field.key, counters.*field.member);
  return table;
}

Value scheduling_tree(const std::optional<fabric::SchedulingStats>& stats) {
  if (!stats) return {};
  Value table = Value::table();
  for (const auto& [key, member] : fabric::kSchedulingFields) table.set(key, *stats.*member);
  return table;
}

Value fault_tree(const sim::FaultResult& fault) {
  return Value::table({{"kind", name_of(fault.kind)},
                       {"at_us", fault.at.in_us()},
                       {"until_us", microseconds(fault.until)},
                       {"elements", text_list(fault.elements)},
                       {"links", fault.links},
                       {"capacity_share", fault.capacity_share},
                       {"nic_capacity_share", fault.nic_capacity_share},
                       {"packets_lost", fault.packets_lost},
                       {"connections_touched", fault.connections_touched},
                       {"recovery_us", microseconds(fault.recovery)}});
}

Value result_tree(const RunRecord& run) {
  const sim::Result& result = run.result;
  Value tree = Value::table(
      {{"format", kFormat}, {"design", run.design}, {"seed", run.seed}, {"status", name_of(result.status)}});
  if (result.status != sim::Status::kFinished) tree.set("diagnosis", result.diagnosis);
  tree.set("time_us", result.time.in_us());
  tree.set("fabric", fabric_tree(result.fabric));
  Value& jobs = tree.set("jobs", list_of(result.jobs, job_tree));
  for (std::size_t job = 0; job < result.jobs.size(); ++job) {
    add_job_details(jobs.items[job], result.jobs[job],
                    run.studies.empty() ? study::JobStudy() : run.studies[job]);
    if (!run.servers.empty()) jobs.items[job].set("servers", text_list(run.servers[job]));
  }
  tree.set("counters", counters_tree(result.counters));
  tree.set("scheduling", scheduling_tree(result.scheduling));
  tree.set("faults", list_of(result.faults, fault_tree));
  add_link_findings(tree, run);
  add_long_runs(tree, run);
  tree.set("notes", text_list(result.notes));
  tree.set("settings", run.settings);
  return tree;
}

}  // namespace weft::report
