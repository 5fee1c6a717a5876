#include "workload/ranks/rank_run.h"

namespace weft::workload {

RankRun::RankRun(const Layout& layout, Rank rank, Script script, Proxy& proxy, RunId id)
    : layout_(layout),
      proxy_(proxy),
      rank_(rank),
      id_(id),
      script_(std::move(script)),
      mailbox_(layout, rank, proxy) {}

void RankRun::start() {
  script_.start(proxy_.now());
  run_ready_operations();
}

// A timer marks the end of a computation, or of a collective's launch delay.
void RankRun::on_timer(OperationId id) {
  if (const auto* call = std::get_if<Call>(&script_.operation(id).work)) {
    ActiveCall& active = active_calls_.at(call->group);
    active.run = std::make_unique<CollectiveRun>(layout_, rank_, *call, proxy_);
    advance(active);
  } else {
    script_.finish(id, proxy_.now());
  }
  run_ready_operations();
}

void RankRun::on_signal(PeerChannelId peer_channel, Signal signal) {
  const GroupId group = layout_.peer_channel(peer_channel).key.group;
  if (group == kNoGroup) {
    mailbox_.on_signal(peer_channel, signal);
  } else {
    ++(signal.kind == Signal::Kind::kData ? proxy_.receiving(peer_channel).waiting
                                          : proxy_.sending(peer_channel).credits);
    if (ActiveCall& active = active_calls_[group]; active.run) advance(active);
  }
  run_ready_operations();
}

void RankRun::on_acknowledged(PeerChannelId peer_channel) {
  const GroupId group = layout_.peer_channel(peer_channel).key.group;
  if (group == kNoGroup) {
    mailbox_.on_acknowledged(peer_channel);
  } else {
    ActiveCall& active = active_calls_.at(group);
    active.run->on_acknowledged();
    if (active.run->ended()) advance(active);
  }
  run_ready_operations();
}

// Starts and finishes everything that takes no time. This loops and does not recurse, as chains of such
// operations can be of any length.
void RankRun::run_ready_operations() {
  const Time now = proxy_.now();
  for (;;) {
    if (const auto event = mailbox_.poll_event()) {
      event->ended ? script_.finish(event->operation, now) : script_.mark_matched(event->operation, now);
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
  if (const auto* call = std::get_if<Call>(&operation.work)) {
    active_calls_[call->group].current = id;
    if (layout_.has_traffic(*call)) return proxy_.set_timer(layout_.tuning().launch_delay, {id_, id});
  } else if (const Time duration = std::get<Compute>(operation.work).duration; duration > Time()) {
    return proxy_.set_timer(duration, {id_, id});
  }
  script_.finish(id, proxy_.now());
}

void RankRun::advance(ActiveCall& active) {
  active.run->advance();
  if (!active.run->ended()) return;
  active.run.reset();
  script_.finish(active.current, proxy_.now());
}

}  // namespace weft::workload
