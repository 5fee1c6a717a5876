#include "app/report/run/run_record.h"
#include "workload/jobs/workload.h"
#include "workload/ranks/layout.h"

namespace weft::report {
namespace {

std::vector<std::vector<std::string>> servers_of_jobs(const sim::Setup& setup) {
  const std::span<const std::string> names = setup.topology->server_names();
  std::vector<std::vector<std::string>> servers(names.empty() ? 0 : setup.workload->job_count());
  for (std::uint32_t index = 0; index < servers.size(); ++index) {
    const workload::Job& job = setup.workload->job(JobId{index});
    std::vector<bool> is_listed(names.size());
    for (const GpuId gpu : job.layout() != nullptr ? job.layout()->gpus_by_rank() : job.gpus()) {
      const std::uint32_t server = setup.scenario.cluster.server_of(gpu);
      if (!is_listed[server]) servers[index].push_back(names[server]);
      is_listed[server] = true;
    }
  }
  return servers;
}

}  // namespace

void RunRecord::take(study::Answer answer) {
  result = std::move(answer.result);
  sampling = std::move(answer.sampling);
  operations = std::move(answer.operations);
}

RunRecord record_of(const sim::Setup& setup, Value settings) {
  return {.design = setup.scenario.design,
          .seed = setup.scenario.seed,
          .settings = std::move(settings),
          .node_name = [&setup](NodeId node) { return sim::node_name(setup, node); },
          .servers = servers_of_jobs(setup),
          .nic_owners = setup.scenario.cluster.nic_owners};
}

std::string_view name_of(sim::Status status) {
  switch (status) {
    case sim::Status::kFinished:
      return "finished";
    case sim::Status::kFailed:
      return "failed";
    case sim::Status::kStalled:
      return "stalled";
    case sim::Status::kTimeLimit:
      return "time-limit";
    case sim::Status::kInterrupted:
      return "interrupted";
  }
  fail_invariant("a status has no name");
}

std::optional<double> slowdown(const sim::JobResult& job, const study::JobStudy& study) {
  if (!job.time || !study.alone || *study.alone == Time()) return std::nullopt;
  return ratio(*job.time, *study.alone);
}

std::optional<double> goodput_gbps(Bytes payload, std::optional<Time> span) {
  if (!span || *span <= Time()) return std::nullopt;
  return payload.real() * 8000 / static_cast<double>(span->in_ps());
}

}  // namespace weft::report
