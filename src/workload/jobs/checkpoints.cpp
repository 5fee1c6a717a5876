#include "workload/jobs/checkpoints.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/error.h"
#include "core/text/text.h"
#include "workload/flows/flow_job.h"

namespace weft::workload {
namespace {

// A weight in 16 bits, and its master copy and Adam's two moments in 32.
constexpr Bytes kSavedOfParameter = Bytes(14);

// Flow number c x ranks + r is rank r's part of checkpoint c.
class CheckpointProgram final : public Program {
 public:
  CheckpointProgram(std::unique_ptr<Program> flows, const std::map<GpuId, Tag>& ranks)
      : flows_(std::move(flows)), ranks_(ranks) {}

  void start(Host& /*host*/) override {}
  void on_wake(Host& /*host*/, Tag /*tag*/) override {}
  void on_checkpoint(Host& host, GpuId gpu, Tag when_written) override {
    const Tag flow = begun_[gpu]++ * static_cast<Tag>(ranks_.size()) + ranks_.at(gpu);
    waiting_[flow] = when_written;
    flows_->on_wake(host, flow);
  }
  void on_sent(Host& host, JobConnection connection, Tag tag) override {
    flows_->on_sent(host, connection, tag);
    host.checkpoint_written(waiting_.extract(tag).mapped());
  }
  void on_received(Host& host, JobConnection connection, Tag tag) override {
    flows_->on_received(host, connection, tag);
  }
  void report(Packer& packer) const override { flows_->report(packer); }

 private:
  std::unique_ptr<Program> flows_;
  const std::map<GpuId, Tag>& ranks_;
  std::map<GpuId, Tag> begun_;
  std::map<Tag, Tag> waiting_;  // by flow, the training job's timer
};

// Flows that start when the training job says so.
class CheckpointJob final : public Job {
 public:
  CheckpointJob(std::unique_ptr<Job> flows, std::span<const GpuId> gpus) : flows_(std::move(flows)) {
    for (const GpuId gpu : gpus) ranks_.emplace(gpu, static_cast<Tag>(ranks_.size()));
  }

  const std::vector<GpuId>& gpus() const override { return flows_->gpus(); }
  const std::vector<Endpoints>& connections() const override { return flows_->connections(); }
  std::vector<Endpoints> joined_gpus() const override { return {}; }
  Bytes payload() const override { return flows_->payload(); }
  std::uint64_t transfers() const override { return flows_->transfers(); }
  Bytes most_under_way(JobConnection /*connection*/, std::uint32_t /*times*/) const override {
    return payload() / static_cast<std::int64_t>(transfers());
  }
  Time ideal_time() const override { return flows_->ideal_time(); }
  std::unique_ptr<Program> make_program(std::span<const GpuId> gpus) const override {
    return std::make_unique<CheckpointProgram>(flows_->make_program(gpus), ranks_);
  }
  JobOutcome outcome(Unpacker reports) const override { return flows_->outcome(reports); }

 private:
  std::unique_ptr<Job> flows_;
  std::map<GpuId, Tag> ranks_;
};

void check_settings(const JobSpec& job, const Checkpoints& checkpoints, std::size_t index,
                    const topology::ClusterSettings& cluster) {
  const auto key = [&](std::string_view name) { return fmt::format("job.{}.checkpoint.{}", index, name); };
  if (!checkpoints.every && checkpoints != Checkpoints()) {
    throw SettingError(
        {key("blocking"), key("size"), key("class")},
        fmt::format("job {} needs checkpoint.every to write checkpoints", in_quotes(job.name)));
  }
  if (checkpoints.every && cluster.storage_nodes == 0) {
    throw SettingError({key("every")}, fmt::format("job {} has nowhere to write its checkpoints: set "
                                                   "cluster.storage_nodes",
                                                   in_quotes(job.name)));
  }
}

}  // namespace

void add_checkpoint_jobs(std::vector<JobSpec>& jobs, const topology::ClusterSettings& cluster) {
  std::erase_if(jobs, [](const JobSpec& job) { return std::holds_alternative<CheckpointWork>(job.work); });
  for (std::uint32_t index = 0, given = static_cast<std::uint32_t>(jobs.size()); index < given; ++index) {
    auto* training = std::get_if<TrainingWork>(&jobs[index].work);
    if (training == nullptr) continue;
    Checkpoints& own = training->checkpoints;
    check_settings(jobs[index], own, index, cluster);
    if (!own.every) continue;
    own.blocking = own.blocking.value_or(true);
    JobSpec writer{
        .name = jobs[index].name + "-checkpoints",
        .start = jobs[index].start,
        .work = CheckpointWork{JobId{index},
                               own.size.value_or(kSavedOfParameter * count_parameters(training->model)),
                               divide_up(training->iterations, *own.every)},
        .class_name = own.class_name.value_or(jobs[index].class_name)};
    while (std::ranges::count(jobs, writer.name, &JobSpec::name) > 0)
      writer.name += fmt::format("-{}", index);
    jobs.push_back(std::move(writer));
  }
}

std::unique_ptr<Job> make_checkpoint_job(const CheckpointWork& work, std::span<const GpuId> gpus,
                                         const topology::Topology& topology) {
  const auto ranks = static_cast<std::uint32_t>(gpus.size());
  const Bytes share(divide_up<std::int64_t>(work.size.count(), ranks));
  auto set = std::make_shared<FlowSet>();
  for (std::uint32_t checkpoint = 0; checkpoint < work.iterations; ++checkpoint) {
    for (std::uint32_t rank = 0; rank < ranks; ++rank) {
      set->flows.push_back({.source = gpus[rank],
                            .destination = topology.storage_node(rank % topology.storage_nodes()),
                            .size = share,
                            .shares_connection_of = checkpoint > 0 ? std::optional(rank) : std::nullopt});
    }
  }
  std::unique_ptr<Job> flows = make_flow_job(std::move(set), topology);
  if (work.starts_itself) return flows;
  return std::make_unique<CheckpointJob>(std::move(flows), gpus);
}

}  // namespace weft::workload
