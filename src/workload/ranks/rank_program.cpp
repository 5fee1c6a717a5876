#include "workload/ranks/rank_program.h"

#include "core/prefetch.h"

namespace weft::workload {

void RankProgram::add(Rank rank, Script script, Communicator communicator) {
  const RunId id{static_cast<std::uint32_t>(runs_.size())};
  by_communicator_ = communicator != Communicator();
  proxy_.add_rank(rank);
  runs_.push_back(std::make_unique<RankRun>(layout_, rank, std::move(script), proxy_, id,
                                            !by_communicator_ && layout_.is_traced(rank)));
  ids_[{rank, communicator}] = id;
}

RankRun& RankProgram::run_of(Rank rank, const PeerChannelKey& peer_channel) const {
  if (!by_communicator_)
    return *runs_[proxy_.position_of(peer_channel.group == kNoGroup ? layout_.owner_of(rank) : rank)];
  return *runs_[index_of(ids_.at({rank, communicator_of(peer_channel)}))];
}

void RankProgram::start(Host& host) {
  proxy_.attach(host);
  for (const auto& [key, id] : ids_) runs_[index_of(id)]->start();
}

void RankProgram::on_wake(Host& host, Tag tag) {
  proxy_.attach(host);
  const Proxy::Timer& timer = proxy_.take_timer(tag);
  if (const auto* arrival = std::get_if<Proxy::Arrival>(&timer)) return arrive(host, arrival->transfer);
  if (const auto* post = std::get_if<Proxy::Post>(&timer)) return proxy_.post(post->transfer);
  if (const auto* step = std::get_if<Proxy::StepEnd>(&timer))
    return runs_[index_of(step->run)]->on_step_end(step->group, step->thread_block);
  const auto [run, operation] = std::get<Proxy::OperationTimer>(timer);
  runs_[index_of(run)]->on_timer(operation);
}

// A store needs no acknowledgement.
void RankProgram::arrive(Host& host, Proxy::Transfer transfer) {
  if (transfer.size > Bytes()) host.count_delivered(transfer.size);
  on_sent(host, transfer.connection, transfer.signal.tag());
  if (transfer.signal.kind != Signal::Kind::kForSwitch)
    return on_received(host, transfer.connection, transfer.signal.tag());
  for (const PeerChannelId released : switch_.take(peer_channel_of(transfer.connection)))
    on_received(host, data_connection(released), Signal{Signal::Kind::kData}.tag());
}

void RankProgram::on_sent(Host& host, JobConnection connection, Tag /*tag*/) {
  const PeerChannelId peer_channel = peer_channel_of(connection);
  if (connection != data_connection(peer_channel)) return;
  proxy_.attach(host);
  SendingEnd& end = proxy_.sending(peer_channel);
  --end.unacknowledged;
  end.last_acknowledged = host.now();
  const PeerChannelKey& key = layout_.peer_channel(peer_channel).key;
  run_of(key.from, key).on_acknowledged(peer_channel);
}

void RankProgram::on_received(Host& host, JobConnection connection, Tag tag) {
  proxy_.attach(host);
  const PeerChannelId peer_channel = peer_channel_of(connection);
  const PeerChannelKey& key = layout_.peer_channel(peer_channel).key;
  const bool is_data = connection == data_connection(peer_channel);
  if (is_data) proxy_.receiving(peer_channel).last_arrival = host.now();
  run_of(is_data ? key.to : key.from, key).on_signal(peer_channel, Signal::from(tag));
}

void RankProgram::prefetch(Upcoming& event, int stage) const {
  if (const auto* connection = std::get_if<JobConnection>(&event.what))
    return prefetch_transfer(*connection, stage);
  const Proxy::Timer& timer = proxy_.timer(std::get<Tag>(event.what));
  if (stage == 0) return weft::prefetch(&timer);
  if (const auto* step = std::get_if<Proxy::StepEnd>(&timer)) {
    runs_[index_of(step->run)]->prefetch_thread_block(step->thread_block, stage - 1);
  } else if (const auto* post = std::get_if<Proxy::Post>(&timer); post != nullptr && stage == 1) {
    event.will_send_on = post->transfer.connection;
  }
}

// The peer channel, its end here, and then the thread block that waits at that end.
void RankProgram::prefetch_transfer(JobConnection connection, int stage) const {
  const PeerChannelId id = peer_channel_of(connection);
  const PeerChannel& channel = layout_.peer_channel(id);
  if (stage == 0) return weft::prefetch(&channel);
  const auto follow = [&](Rank rank, const auto& end) {
    if (stage == 1) return weft::prefetch(&end);
    if (!by_communicator_) run_of(rank, channel.key).prefetch_thread_block(end.thread_block, stage - 2);
  };
  proxy_.has_rank(channel.key.from) ? follow(channel.key.from, proxy_.sending(id))
                                    : follow(channel.key.to, proxy_.receiving(id));
}

void RankProgram::report(Packer& packer) const {
  RankReport report{proxy_.sending_ends(), proxy_.receiving_ends()};
  for (const auto& run : runs_) report.ranks.push_back(run->state());
  packer(report);
}

}  // namespace weft::workload
