#include "workload/ranks/rank_run.h"

namespace weft::workload {

RankRun::RankRun(const Layout& layout, Rank rank, Script script, Outlet& outlet, RunId id)
    : layout_(layout),
      outlet_(outlet),
      rank_(rank),
      id_(id),
      script_(std::move(script)),
      mailbox_(layout, rank, outlet) {}

void RankRun::start() {
  script_.start(outlet_.now());
  settle();
}

// The end of a computation, or of a collective's launch.
void RankRun::on_alarm(OperationId id) {
  if (const auto* call = std::get_if<Call>(&script_.operation(id).work)) {
    Communicator& communicator = communicators_.at(call->group);
    communicator.run = std::make_unique<CollectiveRun>(layout_, rank_, *call, outlet_);
    advance(communicator);
  } else {
    script_.finish(id, outlet_.now());
  }
  settle();
}

void RankRun::on_signal(PipeId pipe, Signal signal) {
  const GroupId group = layout_.pipe(pipe).name.group;
  if (group == kNoGroup) {
    mailbox_.on_signal(pipe, signal);
  } else {
    ++(signal.kind == Signal::Kind::kData ? outlet_.receiving(pipe).waiting : outlet_.sending(pipe).credits);
    if (Communicator& communicator = communicators_[group]; communicator.run) advance(communicator);
  }
  settle();
}

void RankRun::on_acknowledged(PipeId pipe) {
  const GroupId group = layout_.pipe(pipe).name.group;
  if (group == kNoGroup) {
    mailbox_.on_acknowledged(pipe);
  } else {
    Communicator& communicator = communicators_.at(group);
    communicator.run->on_acknowledged();
    if (communicator.run->ended()) advance(communicator);
  }
  settle();
}

// Does all that takes no time. It is a loop, as chains of such operations can be of any length.
void RankRun::settle() {
  const Time now = outlet_.now();
  for (;;) {
    if (const auto news = mailbox_.poll_news()) {
      news->ended ? script_.finish(news->operation, now) : script_.meet(news->operation, now);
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
    communicators_[call->group].current = id;
    if (layout_.has_traffic(*call)) return outlet_.set_alarm(layout_.tuning().launch_delay, {id_, id});
  } else if (const Time duration = std::get<Compute>(operation.work).duration; duration > Time()) {
    return outlet_.set_alarm(duration, {id_, id});
  }
  script_.finish(id, outlet_.now());
}

void RankRun::advance(Communicator& communicator) {
  communicator.run->advance();
  if (!communicator.run->ended()) return;
  communicator.run.reset();
  script_.finish(communicator.current, outlet_.now());
}

}  // namespace weft::workload
