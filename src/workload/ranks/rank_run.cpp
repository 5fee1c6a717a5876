#include "workload/ranks/rank_run.h"

#include <algorithm>

namespace weft::workload {

RankRun::RankRun(const Layout& layout, Rank rank, Outlet& outlet)
    : layout_(layout),
      outlet_(outlet),
      rank_(rank),
      script_(layout.plan().script(rank)),
      mailbox_(layout, rank, outlet) {}

void RankRun::start() {
  started_at_ = counted_until_ = outlet_.now();
  settle();
}

// The end of a computation, or of a collective's launch.
void RankRun::on_alarm(OperationId id) {
  if (const auto* call = std::get_if<Call>(&live_.at(id).operation.work)) {
    Communicator& communicator = communicators_.at(call->group);
    communicator.run = std::make_unique<CollectiveRun>(layout_, rank_, *call, outlet_);
    advance(communicator);
  } else {
    finish(id);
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

RankState RankRun::state() const {
  RankState state{rank_, started_at_, end_, time_spent_, !exhausted_};
  for (const auto& [id, live] : live_) {
    const Operation& operation = live.operation;
    const auto lane = operation.lane ? lanes_.find(*operation.lane) : lanes_.end();
    state.pending[id] = {operation.work,        operation.after,
                         operation.after_start, lane == lanes_.end() ? std::nullopt : lane->second.holder,
                         operation.background,  std::string(operation.label),
                         live.call_number,      live.counts_for};
  }
  for (const auto& [group, communicator] : communicators_)
    state.calls_started[group] = communicator.calls_started;
  return state;
}

// Does all that takes no time. It is a loop, as chains of such operations can be of any length.
void RankRun::settle() {
  for (;;) {
    if (const auto news = mailbox_.poll_news()) {
      Live& live = live_.at(news->operation);
      news->ended ? finish(news->operation) : count_for(live, live.operation.purpose);
    } else if (!ready_.empty()) {
      try_to_start(ready_.extract(ready_.begin()).value());
    } else if (in_foreground_ == 0 && !exhausted_) {
      read_batch();
    } else {
      break;
    }
  }
  if (exhausted_ && live_.empty() && !end_) end_ = outlet_.now();
}

void RankRun::read_batch() {
  const auto* batch = script_.next();
  exhausted_ = batch == nullptr;
  if (exhausted_) return;
  const OperationId first{operations_read_};
  for (const Operation& operation : *batch) {
    live_.emplace_hint(live_.end(), OperationId{operations_read_++}, Live{operation});
    if (!operation.background) ++in_foreground_;
  }
  for (auto each = live_.lower_bound(first); each != live_.end(); ++each) connect(each->first, each->second);
}

void RankRun::connect(OperationId id, Live& live) {
  if (const auto* call = std::get_if<Call>(&live.operation.work)) {
    Communicator& communicator = communicators_[call->group];
    live.call_number = communicator.calls_read++;
    if (live.call_number > 0) live.operation.after.push_back(communicator.latest);
    communicator.latest = id;
  }
  for (const OperationId other : live.operation.after) {
    const auto found = live_.find(other);
    if (found == live_.end()) continue;
    found->second.on_end.push_back(id);
    ++live.unmet;
  }
  for (const OperationId other : live.operation.after_start) {
    const auto found = live_.find(other);
    if (found == live_.end() || found->second.counts_for) continue;
    found->second.on_start.push_back(id);
    ++live.unmet;
  }
  if (live.unmet == 0) ready_.insert(id);
}

void RankRun::release(const std::vector<OperationId>& waiting) {
  for (const OperationId id : waiting) {
    if (--live_.at(id).unmet == 0) ready_.insert(id);
  }
}

void RankRun::try_to_start(OperationId id) {
  Live& live = live_.at(id);
  const Operation& operation = live.operation;
  if (operation.lane) {
    Lane& lane = lanes_[*operation.lane];
    if (lane.holder) {
      lane.waiting.insert(id);
      return;
    }
    lane.holder = id;
  }
  const auto* compute = std::get_if<Compute>(&operation.work);
  const bool calls = std::holds_alternative<Call>(operation.work);
  const bool computes = compute != nullptr && compute->on_gpu;
  count_for(live, computes ? Purpose::kCompute : calls ? operation.purpose : Purpose::kIdle);
  release(live.on_start);
  begin(id, operation);
}

void RankRun::begin(OperationId id, const Operation& operation) {
  if (const auto* send = std::get_if<Send>(&operation.work)) return mailbox_.send(id, *send);
  if (const auto* receive = std::get_if<Receive>(&operation.work)) return mailbox_.receive(id, *receive);
  if (const auto* call = std::get_if<Call>(&operation.work)) {
    Communicator& communicator = communicators_.at(call->group);
    ++communicator.calls_started;
    communicator.current = id;
    if (layout_.has_traffic(*call)) return outlet_.set_alarm(layout_.tuning().launch_delay, {rank_, id});
  } else if (const Time duration = std::get<Compute>(operation.work).duration; duration > Time()) {
    return outlet_.set_alarm(duration, {rank_, id});
  }
  finish(id);
}

void RankRun::advance(Communicator& communicator) {
  communicator.run->advance();
  if (!communicator.run->ended()) return;
  communicator.run.reset();
  finish(communicator.current);
}

void RankRun::finish(OperationId id) {
  auto node = live_.extract(id);
  Live& live = node.mapped();
  count_for(live, std::nullopt);
  release(live.on_end);
  if (!live.operation.background) --in_foreground_;
  if (!live.operation.lane) return;
  Lane& lane = lanes_.at(*live.operation.lane);
  lane.holder.reset();
  if (!lane.waiting.empty()) ready_.insert(lane.waiting.extract(lane.waiting.begin()));
}

void RankRun::count_for(Live& live, std::optional<Purpose> purpose) {
  const auto first = std::ranges::find_if(under_way_, [](std::uint32_t count) { return count > 0; });
  const Purpose so_far =
      first == under_way_.end() ? Purpose::kIdle : static_cast<Purpose>(first - under_way_.begin());
  time_spent_[so_far] += outlet_.now() - std::exchange(counted_until_, outlet_.now());
  if (live.counts_for) --under_way_.at(index_of(*live.counts_for));
  if (purpose) ++under_way_.at(index_of(*purpose));
  live.counts_for = purpose;
}

}  // namespace weft::workload
