#include "workload/flows/flow_job.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <tuple>
#include <unordered_map>

#include "core/error.h"
#include "workload/flows/triggers.h"

namespace weft::workload {
namespace {

// No flow can start before its triggers allow, and each NIC sends, and receives, one byte after another.
Time lower_bound(const FlowSet& set, const topology::Topology& topology) {
  std::vector<Time> durations;
  durations.reserve(set.flows.size());
  std::vector<Rate> rates(topology.gpus());
  const auto rate_of = [&](GpuId gpu) {
    Rate& rate = rates[index_of(gpu)];
    return rate == Rate() ? rate = topology.nic_rate(gpu) : rate;
  };
  for (const Flow& flow : set.flows) {
    durations.push_back(std::min(rate_of(flow.source), rate_of(flow.destination)).time_for(flow.size));
  }
  const std::vector<Time> starts = earliest_starts(set, durations);
  std::vector<std::pair<Time, std::uint32_t>> by_start;
  by_start.reserve(starts.size());
  for (std::uint32_t flow = 0; flow < starts.size(); ++flow) by_start.emplace_back(starts[flow], flow);
  std::ranges::sort(by_start);

  std::vector<Time> sending_until(topology.gpus());
  std::vector<Time> receiving_until(topology.gpus());
  Time bound;
  for (const auto& [start, index] : by_start) {
    const Flow& flow = set.flows[index];
    Time& sender = sending_until[index_of(flow.source)];
    Time& receiver = receiving_until[index_of(flow.destination)];
    sender = std::max(sender, start) + rate_of(flow.source).time_for(flow.size);
    receiver = std::max(receiver, start) + rate_of(flow.destination).time_for(flow.size);
    bound = std::max({bound, sender, receiver, start + durations[index]});
    if (bound >= Time::never()) return Time::never();
  }
  return bound;
}

class FlowJob final : public Job {
 public:
  FlowJob(std::shared_ptr<const FlowSet> set, const topology::Topology& topology);

  const std::vector<GpuId>& gpus() const override { return gpus_; }
  const std::vector<Endpoints>& connections() const override { return connections_; }
  std::vector<Endpoints> joined_gpus() const override;
  Bytes payload() const override { return payload_; }
  std::uint64_t transfers() const override { return set_->flows.size(); }
  Bytes most_under_way(JobConnection connection, std::uint32_t /*times*/) const override {
    return payloads_[index_of(connection)];
  }
  Time ideal_time() const override { return ideal_; }
  std::unique_ptr<Program> make_program(std::span<const GpuId> gpus) const override;
  JobOutcome outcome(Unpacker reports) const override;

  const Flow& flow(Tag tag) const { return set_->flows[tag]; }
  JobConnection connection_of(Tag tag) const { return connection_of_[tag]; }
  const TriggerRules& rules() const { return rules_; }

 private:
  std::shared_ptr<const FlowSet> set_;
  TriggerRules rules_;
  std::vector<GpuId> gpus_;
  std::vector<Endpoints> connections_;
  std::vector<Bytes> payloads_;  // by connection
  std::vector<JobConnection> connection_of_;
  std::vector<std::pair<GpuId, Tag>> timed_flows_;  // those that wait for no trigger, by sender
  Bytes payload_;
  Time ideal_;
};

// A flow's tag is its position in the set.
class FlowProgram final : public Program {
 public:
  enum class Event : std::uint8_t { kStart, kReceived, kEnd };
  struct Milestone {
    Tag flow;
    Event event;
    Time time;
  };

  FlowProgram(const FlowJob& job, std::vector<Tag> timed_flows)
      : job_(job), timed_flows_(std::move(timed_flows)) {}

  void start(Host& host) override {
    for (const Tag flow : timed_flows_) host.wake_at(host.now() + job_.flow(flow).start, flow);
  }
  void on_wake(Host& host, Tag tag) override { begin(host, tag); }
  void on_sent(Host& host, JobConnection /*connection*/, Tag tag) override {
    log_.push_back({tag, Event::kEnd, host.now()});
    signal(host, job_.flow(tag).signals_when_sent);
  }
  void on_received(Host& host, JobConnection /*connection*/, Tag tag) override {
    log_.push_back({tag, Event::kReceived, host.now()});
    signal(host, job_.flow(tag).signals_when_received);
  }

  void report(Packer& packer) const override { packer.append(std::as_bytes(std::span(log_))); }

 private:
  void begin(Host& host, Tag flow) {
    log_.push_back({flow, Event::kStart, host.now()});
    host.send(job_.connection_of(flow), job_.flow(flow).size, flow);
  }

  void signal(Host& host, std::optional<TriggerIndex> trigger) {
    if (!trigger) return;
    for (const Tag waiter : job_.rules().released_by(*trigger, ++signals_[*trigger])) begin(host, waiter);
  }

  const FlowJob& job_;
  std::vector<Tag> timed_flows_;
  std::unordered_map<TriggerIndex, std::uint32_t> signals_;
  std::vector<Milestone> log_;
};

FlowJob::FlowJob(std::shared_ptr<const FlowSet> set, const topology::Topology& topology)
    : set_(std::move(set)), rules_(*set_) {
  std::vector<bool> takes_part(topology.gpus());
  for (Tag tag = 0; tag < set_->flows.size(); ++tag) {
    const Flow& flow = set_->flows[tag];
    for (const GpuId gpu : {flow.source, flow.destination}) takes_part.at(index_of(gpu)) = true;
    if (flow.size > kMostPayload - payload_) {
      throw InputError({set_->file, flow.line}, "the flows of one job may total at most 2^60 bytes");
    }
    payload_ += flow.size;
    if (flow.shares_connection_of) {
      connection_of_.push_back(connection_of_.at(*flow.shares_connection_of));
    } else {
      connection_of_.push_back(static_cast<JobConnection>(connections_.size()));
      connections_.push_back({flow.source, flow.destination});
      payloads_.emplace_back();
    }
    payloads_[index_of(connection_of_.back())] += flow.size;
    if (!flow.waits_for) timed_flows_.emplace_back(flow.source, tag);
  }
  for (std::uint32_t gpu = 0; gpu < takes_part.size(); ++gpu) {
    if (takes_part[gpu]) gpus_.push_back(GpuId{gpu});
  }
  std::ranges::sort(timed_flows_);
  ideal_ = lower_bound(*set_, topology);
}

std::vector<Endpoints> FlowJob::joined_gpus() const {
  std::vector<Endpoints> joined;
  const auto join = [&](std::optional<TriggerIndex> trigger, GpuId gpu) {
    if (!trigger || rules_.waiters(*trigger).empty()) return;
    const GpuId first_waiter = flow(rules_.waiters(*trigger).front()).source;
    if (first_waiter != gpu) joined.push_back({first_waiter, gpu});
  };
  for (const Flow& each : set_->flows) {
    join(each.waits_for, each.source);
    join(each.signals_when_sent, each.source);
    join(each.signals_when_received, each.destination);
  }
  return joined;
}

std::unique_ptr<Program> FlowJob::make_program(std::span<const GpuId> gpus) const {
  std::vector<Tag> flows;
  for (const GpuId gpu : gpus) {
    for (const auto& [sender, tag] :
         std::ranges::equal_range(timed_flows_, gpu, {}, &std::pair<GpuId, Tag>::first)) {
      flows.push_back(tag);
    }
  }
  return std::make_unique<FlowProgram>(*this, std::move(flows));
}

JobOutcome FlowJob::outcome(Unpacker reports) const {
  JobOutcome result;
  result.transfers.reserve(set_->flows.size());
  for (const Flow& each : set_->flows)
    result.transfers.push_back({{each.source, each.destination}, each.size});
  while (!reports.done()) {
    const auto milestone = reports.next<FlowProgram::Milestone>();
    constexpr std::array kTimes{&Transfer::start, &Transfer::received, &Transfer::end};
    std::optional<Time>& time = result.transfers[milestone.flow].*kTimes.at(index_of(milestone.event));
    ensure(!time, "a flow starts, arrives and ends once");
    time = milestone.time;
  }
  Time end;
  for (const Transfer& transfer : result.transfers) {
    if (!transfer.end) return result;
    end = std::max(end, *transfer.end);
  }
  result.end = end;
  return result;
}

}  // namespace

std::unique_ptr<Job> make_flow_job(std::shared_ptr<const FlowSet> set, const topology::Topology& topology) {
  return std::make_unique<FlowJob>(std::move(set), topology);
}

}  // namespace weft::workload
