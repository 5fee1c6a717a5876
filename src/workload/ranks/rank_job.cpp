#include "workload/ranks/rank_job.h"

#include <algorithm>
#include <map>

#include "workload/ranks/blockage.h"
#include "workload/ranks/rank_run.h"

namespace weft::workload {
namespace {

struct RankReport {
  std::vector<SendingEnd> sending;
  std::vector<ReceivingEnd> receiving;
  std::vector<RankState> ranks;

  static void members(auto& self, auto& archive) { archive(self.sending, self.receiving, self.ranks); }
};

class RankProgram final : public Program {
 public:
  RankProgram(const Layout& layout, std::span<const Rank> ranks) : layout_(layout) {
    for (const Rank rank : ranks) runs_.try_emplace(rank, layout, rank, outlet_);
  }

  void start(Host& host) override {
    outlet_.attach(host);
    for (auto& [rank, run] : runs_) run.start();
  }

  void on_wake(Host& host, Tag tag) override {
    outlet_.attach(host);
    const Outlet::Alarm alarm = outlet_.take_alarm(tag);
    runs_.at(alarm.rank).on_alarm(alarm.operation);
  }

  void on_sent(Host& host, JobConnection connection, Tag /*tag*/) override {
    const PipeId pipe = pipe_of(connection);
    if (connection != data_connection(pipe)) return;
    outlet_.attach(host);
    SendingEnd& end = outlet_.sending(pipe);
    --end.unacknowledged;
    end.last_acknowledged = host.now();
    runs_.at(layout_.pipe(pipe).name.from).on_acknowledged(pipe);
  }

  void on_received(Host& host, JobConnection connection, Tag tag) override {
    outlet_.attach(host);
    const PipeId pipe = pipe_of(connection);
    const PipeName& name = layout_.pipe(pipe).name;
    const bool is_data = connection == data_connection(pipe);
    if (is_data) outlet_.receiving(pipe).last_arrival = host.now();
    runs_.at(is_data ? name.to : name.from).on_signal(pipe, Signal::from(tag));
  }

  void report(Packer& packer) const override {
    RankReport report;
    for (const auto& [pipe, end] : outlet_.sending_ends()) report.sending.push_back(end);
    for (const auto& [pipe, end] : outlet_.receiving_ends()) report.receiving.push_back(end);
    for (const auto& [rank, run] : runs_) report.ranks.push_back(run.state());
    packer(report);
  }

 private:
  const Layout& layout_;
  Outlet outlet_;
  std::map<Rank, RankRun> runs_;
};

// The mean over the ranks, in which the rounding goes to the idle time so that the parts add up.
GpuTime mean_time(std::span<const RankState> runs, Time whole) {
  GpuTime mean;
  const auto count = std::ssize(runs);
  for (std::size_t purpose = 0; purpose < kPurposes; ++purpose) {
    Time rest;
    for (const RankState& run : runs) {
      mean.by_purpose.at(purpose) += run.time_spent.by_purpose.at(purpose) / count;
      rest += run.time_spent.by_purpose.at(purpose) % Time::ps(count);
    }
    mean.by_purpose.at(purpose) += rest / count;
  }
  mean[Purpose::kIdle] = whole - mean[Purpose::kCompute] - mean.exposed();
  return mean;
}

class RankJob final : public Job {
 public:
  explicit RankJob(Layout layout) : layout_(std::move(layout)) {
    for (std::uint32_t rank = 0; rank < layout_.plan().ranks(); ++rank)
      ranks_[layout_.gpu_of(Rank{rank})] = Rank{rank};
    for (const auto& [gpu, rank] : ranks_) gpus_.push_back(gpu);
    connections_.reserve(layout_.pipes().size() * 2);
    for (const Pipe& pipe : layout_.pipes()) {
      const GpuId from = layout_.gpu_of(pipe.name.from);
      const GpuId to = layout_.gpu_of(pipe.name.to);
      connections_.push_back({from, to, pipe.scale_up});
      connections_.push_back({to, from, pipe.scale_up});
      if (pipe.scale_up) scale_up_payload_ += pipe.payload;
    }
  }

  const std::vector<GpuId>& gpus() const override { return gpus_; }
  const std::vector<Endpoints>& connections() const override { return connections_; }
  std::vector<Endpoints> joined_gpus() const override { return {}; }
  Bytes payload() const override { return layout_.payload(); }
  Bytes scale_up_payload() const override { return scale_up_payload_; }
  std::uint64_t transfers() const override { return layout_.pipes().size(); }
  Time ideal_time() const override { return layout_.ideal_time(); }

  std::unique_ptr<Program> make_program(std::span<const GpuId> gpus) const override {
    std::vector<Rank> ranks;
    for (const GpuId gpu : gpus) ranks.push_back(ranks_.at(gpu));
    return std::make_unique<RankProgram>(layout_, ranks);
  }

  JobOutcome outcome(Unpacker reports) const override {
    JobOutcome result;
    result.transfers.reserve(layout_.pipes().size());
    for (const Pipe& pipe : layout_.pipes())
      result.transfers.push_back({connections_[result.transfers.size() * 2], pipe.payload});
    std::vector<RankState> states(ranks_.size());
    while (!reports.done()) {
      auto report = reports.next<RankReport>();
      add_times(result.transfers, report);
      for (RankState& state : report.ranks) states[index_of(state.rank)] = std::move(state);
    }
    for (Transfer& transfer : result.transfers) {
      if (!transfer.end) transfer.received.reset();
    }
    Time end;
    for (const RankState& state : states) {
      if (!state.end) {
        result.blockage = find_blockage(layout_, states);
        return result;
      }
      end = std::max(end, *state.end);
    }
    result.end = end;
    result.gpu_time = mean_time(states, end - states.front().started_at);
    return result;
  }

 private:
  static void add_times(std::span<Transfer> transfers, const RankReport& report) {
    for (const SendingEnd& end : report.sending) {
      Transfer& transfer = transfers[index_of(end.pipe)];
      transfer.start = end.first_sent;
      if (end.first_sent && end.posted == transfer.size && end.unacknowledged == 0)
        transfer.end = end.last_acknowledged;
    }
    for (const ReceivingEnd& end : report.receiving)
      transfers[index_of(end.pipe)].received = end.last_arrival;
  }

  Layout layout_;
  std::map<GpuId, Rank> ranks_;
  std::vector<GpuId> gpus_;
  std::vector<Endpoints> connections_;
  Bytes scale_up_payload_;
};

}  // namespace

std::unique_ptr<Job> make_rank_job(std::shared_ptr<const Plan> plan, std::vector<GpuId> gpus,
                                   const Tuning& tuning, const topology::Topology& topology,
                                   const topology::ClusterSettings& cluster) {
  return std::make_unique<RankJob>(Layout(std::move(plan), std::move(gpus), tuning, topology, cluster));
}

}  // namespace weft::workload
