#include "workload/ranks/rank_job.h"

#include <algorithm>
#include <map>

#include "workload/library/algorithms.h"
#include "workload/ranks/hang.h"
#include "workload/ranks/rank_program.h"

namespace weft::workload {
namespace {

class RankJob final : public Job {
 public:
  explicit RankJob(Layout layout) : layout_(std::move(layout)) {
    for (std::uint32_t rank = 0; rank < layout_.plan().ranks(); ++rank)
      ranks_[layout_.gpu_of(Rank{rank})] = Rank{rank};
    for (const auto& [gpu, rank] : ranks_) gpus_.push_back(gpu);
    connections_.reserve(layout_.peer_channels().size() * 2);
    for (const PeerChannel& peer_channel : layout_.peer_channels()) {
      const GpuId from = layout_.gpu_of(peer_channel.key.from);
      const GpuId to = layout_.gpu_of(peer_channel.key.to);
      connections_.push_back({from, to, peer_channel.scale_up});
      connections_.push_back({to, from, peer_channel.scale_up});
      if (peer_channel.scale_up) scale_up_payload_ += peer_channel.payload;
    }
  }

  const std::vector<GpuId>& gpus() const override { return gpus_; }
  const std::vector<Endpoints>& connections() const override { return connections_; }
  std::vector<Endpoints> joined_gpus() const override {
    std::vector<Endpoints> joined;
    for (const auto& [gpu, rank] : ranks_) {
      if (layout_.owner_of(rank) != rank) joined.push_back({layout_.gpu_of(layout_.owner_of(rank)), gpu});
    }
    return joined;
  }
  Bytes payload() const override { return layout_.payload(); }
  Bytes scale_up_payload() const override { return scale_up_payload_; }
  std::uint64_t transfers() const override { return layout_.peer_channels().size(); }
  // A message that is not eager waits for clear-to-send, and so for a free slot of the receiver's buffer.
  Bytes most_under_way(JobConnection connection, std::uint32_t times) const override {
    constexpr Bytes kBuffer = kSlotSize * kSlots;
    const PeerChannelId id = peer_channel_of(connection);
    if (connection == return_connection(id)) return {};
    const Bytes payload = layout_.peer_channel(id).payload;
    return layout_.has_only_plain_messages() ? std::min(std::min(payload, kBuffer) * times, kBuffer)
                                             : payload;
  }
  Time ideal_time() const override { return layout_.ideal_time(); }
  const Layout* layout() const override { return &layout_; }

  std::unique_ptr<Program> make_program(std::span<const GpuId> gpus) const override {
    auto program = std::make_unique<RankProgram>(layout_);
    for (const GpuId gpu : gpus) program->add(ranks_.at(gpu), layout_.plan().script(ranks_.at(gpu)));
    return program;
  }

  JobOutcome outcome(Unpacker reports) const override {
    JobOutcome result;
    result.transfers.reserve(layout_.peer_channels().size());
    for (const PeerChannel& peer_channel : layout_.peer_channels())
      result.transfers.push_back({connections_[result.transfers.size() * 2], peer_channel.payload});
    std::vector<RankState> states(ranks_.size());
    while (!reports.done()) {
      auto report = reports.next<RankReport>();
      add_times(result.transfers, report);
      for (RankState& state : report.ranks) states[index_of(state.rank)] = std::move(state);
    }
    for (Transfer& transfer : result.transfers) {
      if (!transfer.end) transfer.received.reset();
    }
    for (const Rank rank : layout_.traced_ranks())
      result.timelines.push_back(
          {index_of(rank), layout_.gpu_of(rank), std::move(states[index_of(rank)].spans)});
    Time end;
    std::vector<GpuTime> spent;
    for (const RankState& state : states) {
      if (!state.end) {
        result.hang_reason = diagnose_hang(layout_, states);
        return result;
      }
      end = std::max(end, *state.end);
      spent.push_back(states[index_of(layout_.owner_of(state.rank))].time_spent);
    }
    result.end = end;
    for (const GpuTime& each : spent) result.compute_by_rank.push_back(each[Purpose::kCompute]);
    result.gpu_time = mean_time(spent, end - states.front().started_at);
    return result;
  }

 private:
  static void add_times(std::span<Transfer> transfers, const RankReport& report) {
    for (const SendingEnd& end : report.sending) {
      Transfer& transfer = transfers[index_of(end.peer_channel)];
      transfer.start = end.first_sent;
      if (end.posted == transfer.size && end.unacknowledged == 0) transfer.end = end.last_acknowledged;
    }
    for (const ReceivingEnd& end : report.receiving)
      transfers[index_of(end.peer_channel)].received = end.last_arrival;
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
                                   const topology::ClusterSettings& cluster, RankOptions options) {
  return std::make_unique<RankJob>(
      Layout(std::move(plan), std::move(gpus), tuning, topology, cluster, std::move(options)));
}

}  // namespace weft::workload
