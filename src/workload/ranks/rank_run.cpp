#include "workload/ranks/rank_run.h"

#include "workload/ranks/kernel_time.h"

namespace weft::workload {

RankRun::RankRun(const Layout& layout, Rank rank, Script script, Proxy& proxy, RunId id, bool is_traced)
    : layout_(layout),
      proxy_(proxy),
      rank_(rank),
      id_(id),
      script_(std::move(script), is_traced),
      mailbox_(layout, rank, proxy) {}

void RankRun::start() {
  script_.start(proxy_.now());
  run_ready_operations();
}

// A timer marks the end of a computation, of a checkpoint, or of a collective's launch delay.
void RankRun::on_timer(OperationId id) {
  if (const auto* call = std::get_if<Call>(&script_.operation(id).work)) {
    ActiveCall& active = active_calls_.at(call->group);
    if (!active.run) open(*call);
    active.run->start();
    return finish_if_ended(active);
  }
  const Time delay = script_.take_overlap(id, proxy_.now()).scaled(layout_.pace().overlap_slowdown);
  if (delay > Time() && std::holds_alternative<Compute>(script_.operation(id).work))
    return proxy_.set_timer(delay, Proxy::OperationTimer{id_, id});
  script_.finish(id, proxy_.now());
  run_ready_operations();
}

RankRun::ActiveCall& RankRun::active_call(GroupId group) {
  if (last_call_ == nullptr || last_call_->first != group)
    last_call_ = &*active_calls_.try_emplace(group).first;
  return last_call_->second;
}

void RankRun::on_step_end(GroupId group, std::uint32_t thread_block) {
  ActiveCall& active = active_call(group);
  active.run->on_step_end(thread_block);
  finish_if_ended(active);
}

void RankRun::on_signal(PeerChannelId peer_channel, Signal signal) {
  const GroupId group = layout_.peer_channel(peer_channel).key.group;
  if (group == kNoGroup) {
    mailbox_.on_signal(peer_channel, signal);
    return run_ready_operations();
  }
  std::uint32_t thread_block = 0;
  if (signal.kind == Signal::Kind::kData) {
    ReceivingEnd& end = proxy_.receiving(peer_channel);
    ++end.waiting;
    thread_block = end.thread_block;
  } else {
    SendingEnd& end = proxy_.sending(peer_channel);
    ++end.credits;
    thread_block = end.thread_block;
  }
  if (ActiveCall& active = active_call(group); active.run) {
    active.run->advance(thread_block);
    finish_if_ended(active);
  }
}

void RankRun::on_acknowledged(PeerChannelId peer_channel) {
  const GroupId group = layout_.peer_channel(peer_channel).key.group;
  if (group == kNoGroup) {
    mailbox_.on_acknowledged(peer_channel);
    return run_ready_operations();
  }
  ActiveCall& active = active_call(group);
  active.run->on_acknowledged();
  finish_if_ended(active);
}

// Starts and finishes everything that takes no time. This loops and does not recurse, as chains of such
// operations can be of any length.
void RankRun::run_ready_operations() {
  const Time now = proxy_.now();
  for (;;) {
    if (const auto event = mailbox_.poll_event()) {
      using enum Mailbox::Event::Kind;
      if (event->kind == kMoves) script_.mark_matched(event->operation, now);
      if (event->kind == kWaitsForPeer) script_.mark_waiting(event->operation, now);
      if (event->kind == kEnds) script_.finish(event->operation, now);
    } else if (const auto started = script_.start_next(now)) {
      begin(started->id, *started->operation);
    } else {
      return;
    }
  }
}

void RankRun::begin(OperationId id, const Operation& operation) {
  if (const auto* send = std::get_if<Send>(&operation.work)) return mailbox_.send(id, *send);
  if (const auto* receive = std::get_if<Receive>(&operation.work)) return mailbox_.receive(id, *receive);
  if (std::holds_alternative<WriteCheckpoint>(operation.work))
    return proxy_.write_checkpoint(rank_, {id_, id});
  if (const auto* call = std::get_if<Call>(&operation.work)) {
    active_calls_[call->group].current = id;
    if (layout_.has_traffic(*call)) return launch(id, *call);
  } else if (const auto& compute = std::get<Compute>(operation.work); compute.duration > Time()) {
    return proxy_.set_timer(layout_.pace().time_for(compute, layout_.gpu_of(rank_), proxy_.now()),
                            Proxy::OperationTimer{id_, id});
  }
  script_.finish(id, proxy_.now());
}

// NCCL's proxy learns of a call at once, and gives clear-to-send while the kernel is being launched.
void RankRun::launch(OperationId id, const Call& call) {
  if (!layout_.tuning().library.is_ideal()) open(call);
  proxy_.set_timer(launch_time(call.collective, layout_.group(call.group).size(), layout_.tuning()),
                   Proxy::OperationTimer{id_, id});
}

void RankRun::open(const Call& call) {
  std::unique_ptr<CollectiveRun>& run = active_calls_.at(call.group).run;
  run = std::make_unique<CollectiveRun>(layout_, rank_, call, proxy_, id_);
  run->open();
}

void RankRun::finish_if_ended(ActiveCall& active) {
  if (!active.run->ended()) return;
  active.run.reset();
  script_.finish(active.current, proxy_.now());
  run_ready_operations();
}

}  // namespace weft::workload
