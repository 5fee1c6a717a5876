#include "sim/flow/composer/step_run.h"

#include <utility>

#include "core/mean.h"
#include "workload/jobs/workload.h"

namespace weft::flow {

using workload::Call;
using workload::Compute;
using workload::Rank;
using workload::Receive;
using workload::Send;

StepRun::StepRun(Sites& sites, Traffic& traffic, JobId job, Time now, Options options)
    : sites_(sites),
      traffic_(traffic),
      layout_(*sites.setup().workload->job(job).layout()),
      job_(job),
      pace_(std::move(options.pace)),
      follows_itself_(options.follows_itself),
      team_of_(layout_.plan().ranks()),
      waits_for_team_(team_of_.size()),
      groups_(layout_.plan().groups().size()) {
  const workload::Plan& plan = layout_.plan();
  teams_.reserve(plan.ranks() / plan.ranks_in_lockstep());
  for (std::uint32_t number = 0; number < plan.ranks(); ++number) {
    const Rank leader{number};
    if (!plan.leads(leader)) continue;
    bool is_traced = false;
    for (std::uint32_t position = 0; position < plan.ranks_in_lockstep(); ++position) {
      team_of_[index_of(plan.counterpart(leader, position))] = static_cast<std::uint32_t>(teams_.size());
      is_traced |= options.traces_ranks && layout_.is_traced(plan.counterpart(leader, position));
    }
    teams_.push_back({workload::ScriptRun(plan.script(leader), is_traced)});
    teams_.back().script.start(now);
    runnable_.emplace_back(leader, now);
  }
  run_ready_operations(now);
}

void StepRun::handle_deadline(Time now) {
  // Thousands of ranks take turns, so each one's state has left the cache. Every stage reads what the last
  // fetched.
  constexpr std::size_t kEventsBetweenStages = 3;
  while (const std::optional<Event> event = events_.take_due(now)) {
    for (std::size_t stage = 0; stage < workload::ScriptRun::kPrefetchStages; ++stage) {
      const Event* coming =
          events_.ahead((workload::ScriptRun::kPrefetchStages - stage) * kEventsBetweenStages);
      if (coming != nullptr && coming->kind != Event::Kind::kCollectiveEnds)
        team_of(Rank{coming->number}).script.prefetch_for(coming->operation, stage);
    }
    handle(*event, now);
  }
}

void StepRun::handle(const Event& event, Time now) {
  const RankOperation op{Rank{event.number}, event.operation};
  const Time latest = now + event.doubt;
  if (event.kind == Event::Kind::kComputed && pace_.overlap_slowdown > 0) {
    const Time delay = team_of(op.rank).script.take_overlap(op.operation, now).scaled(pace_.overlap_slowdown);
    if (delay > Time()) return events_.add(now + delay, event);
  }
  if (event.kind == Event::Kind::kEagerArrives) {
    const Send& sent = std::get<Send>(operation(op).work);
    Message message{.from = op.rank, .tag = sent.tag, .latest = latest};
    if (sent.awaits_receive) {
      message.waiting_send = op.operation;
      team_of(op.rank).script.mark_waiting(op.operation, now);
    }
    announce(layout_.owner_of(sent.to), message, now);
  } else if (event.kind == Event::Kind::kCollectiveEnds) {
    Group& group = groups_[event.number];
    for (const RankOperation each : group.present) finish(each, latest, now);
    group.present.clear();
  } else {
    finish(op, latest, now);
  }
  run_ready_operations(now);
}

void StepRun::handle_sent(const Traffic::Outcome& sent, Time now) {
  const std::uint32_t number = index_of(sent.ticket);
  const Time end = now + sent.latency;
  if (!sent.site->communicators.front().is_pair()) {
    const Event event{Event::Kind::kCollectiveEnds, number, {}, sent.doubt};
    return end == now ? handle(event, now) : events_.add(end, event);
  }
  Pair& pair = pairs_[number];
  const Message message = pair.messages.front();
  pair.messages.pop_front();
  events_.add(end,
              message.receive
                  ? Event{Event::Kind::kOperationEnds, index_of(pair.to), *message.receive, sent.doubt}
                  : Event{Event::Kind::kEagerArrives, index_of(message.from), *message.send, sent.doubt});
  pair.acknowledgement = sent.site->acknowledgement;
  if (!std::get<Send>(operation({message.from, *message.send}).work).awaits_receive) {
    events_.add(end + pair.acknowledgement,
                {Event::Kind::kOperationEnds, index_of(message.from), *message.send, sent.doubt});
  }
  if (pair.messages.empty()) return;
  pair.messages.front().latest = std::max(pair.messages.front().latest, now + sent.doubt);
  begin_next_message(number, now);
}

// A GPU that is quicker than its team waits in the team's collectives.
workload::GpuTime StepRun::gpu_time(Time length) const {
  std::vector<workload::GpuTime> spent;
  spent.reserve(teams_.size());
  for (std::uint32_t team = 0; team < teams_.size(); ++team)
    spent.push_back(teams_[team - team % layout_.plan().ranks_per_script()].script.time_spent());
  workload::GpuTime mean = mean_time(spent, length);
  const Time waiting = std::min(mean_of(waits_for_team_), mean[workload::Purpose::kCompute]);
  mean[workload::Purpose::kCompute] -= waiting;
  mean[workload::Purpose::kTensor] += waiting;
  return mean;
}

std::vector<Time> StepRun::compute_by_rank() const {
  std::vector<Time> times(team_of_.size());
  for (std::uint32_t rank = 0; rank < times.size(); ++rank) {
    const Team& team = teams_[team_of_[index_of(layout_.owner_of(Rank{rank}))]];
    times[rank] = team.script.time_spent()[workload::Purpose::kCompute] - waits_for_team_[rank];
  }
  return times;
}

Time StepRun::time_for_team(Rank leader, const Compute& compute, Time now) {
  if (!pace_.differs_by_gpu()) return compute.duration;
  const workload::Plan& plan = layout_.plan();
  Time longest;
  for (std::uint32_t position = 0; position < plan.ranks_in_lockstep(); ++position) {
    const Rank rank = plan.counterpart(leader, position);
    const Time own = pace_.time_for(compute, layout_.gpu_of(rank), now);
    waits_for_team_[index_of(rank)] -= own;
    longest = std::max(longest, own);
  }
  for (std::uint32_t position = 0; position < plan.ranks_in_lockstep(); ++position)
    waits_for_team_[index_of(plan.counterpart(leader, position))] += longest;
  return longest;
}

void StepRun::finish(RankOperation op, Time latest, Time now) {
  Team& team = team_of(op.rank);
  if (!team.script.operation(op.operation).background) team.latest = std::max(team.latest, latest);
  team.script.finish(op.operation, now);
  latest_ = std::max(latest_, latest);
  runnable_.emplace_back(op.rank, latest);
}

void StepRun::run_ready_operations(Time now) {
  while (!runnable_.empty()) {
    const auto [rank, latest] = runnable_.back();
    runnable_.pop_back();
    Team& team = team_of(rank);
    while (const auto started = team.script.start_next(now))
      begin({rank, started->id}, *started->operation, std::max({now, latest, team.latest}), now);
    if (team.script.has_ended() && !std::exchange(team.is_over, true)) ++teams_ended_;
  }
}

void StepRun::begin(RankOperation op, const workload::Operation& operation, Time latest, Time now) {
  ++operations_;
  const auto& work = operation.work;
  if (std::holds_alternative<Call>(work)) return join_call(op, operation, latest, now);
  if (const auto* sent = std::get_if<Send>(&work)) return send(op, *sent, latest, now);
  if (const auto* receive = std::get_if<Receive>(&work)) {
    std::optional<Message> message = team_of(op.rank).matching.post(op.operation, *receive);
    if (!message) return;
    message->receive = op.operation;
    message->latest = std::max(message->latest, latest);
    return match(op.rank, *message, now);
  }
  const auto& compute = std::get<Compute>(work);
  if (compute.duration == Time()) return finish(op, latest, now);
  events_.add(now + time_for_team(op.rank, compute, now),
              {Event::Kind::kComputed, index_of(op.rank), op.operation, latest - now});
}

void StepRun::join_call(RankOperation op, const workload::Operation& operation, Time latest, Time now) {
  const Call& call = std::get<Call>(operation.work);
  if (!layout_.has_traffic(call)) return finish(op, latest, now);
  Group& group = groups_[index_of(call.group)];
  if (group.leaders == 0) {
    const workload::Plan& plan = layout_.plan();
    for (const Rank member : plan.groups()[index_of(call.group)])
      group.leaders += plan.leads(member) ? 1U : 0U;
  }
  group.present.push_back(op);
  group.latest = std::max(group.latest, latest);
  if (group.present.size() < group.leaders) return;
  traffic_.begin(
      sites_.find(job_, {call.group}, {call.collective, false, follows_itself_}, operation.purpose),
      Traffic::Ticket{index_of(call.group)}, group.latest - now, now);
}

void StepRun::send(RankOperation op, const Send& send, Time latest, Time now) {
  Message message{op.rank, send.tag, op.operation, std::nullopt, latest};
  if (layout_.owner_of(send.to) == op.rank) {
    message.send.reset();
    announce(op.rank, message, now);
    return finish(op, latest, now);
  }
  if (!send.eager) return announce(layout_.owner_of(send.to), message, now);
  team_of(op.rank).script.mark_matched(op.operation, now);
  queue(message, now);
}

void StepRun::announce(Rank to, Message message, Time now) {
  message.receive = team_of(to).matching.arrive(message);
  if (message.receive) match(to, message, now);
}

void StepRun::match(Rank to, Message message, Time now) {
  if (message.waiting_send) {
    const Rank peer = std::get<Send>(operation({message.from, *message.waiting_send}).work).to;
    events_.add(now + pairs_[team_of(message.from).pairs.at(peer)].acknowledgement,
                {Event::Kind::kOperationEnds, index_of(message.from), *message.waiting_send,
                 std::max(message.latest - now, Time())});
  }
  if (!message.send) return finish({to, *message.receive}, std::max(message.latest, now), now);
  team_of(message.from).script.mark_matched(*message.send, now);
  team_of(to).script.mark_matched(*message.receive, now);
  queue(message, now);
}

void StepRun::queue(const Message& message, Time now) {
  const Rank to = std::get<Send>(operation({message.from, *message.send}).work).to;
  const auto [found, is_new] = team_of(message.from).pairs.try_emplace(to, pairs_.size());
  if (is_new) pairs_.emplace_back().to = layout_.owner_of(to);
  Ring<Message>& messages = pairs_[found->second].messages;
  messages.push_back(message);
  if (messages.size() == 1) begin_next_message(found->second, now);
}

void StepRun::begin_next_message(std::uint32_t pair, Time now) {
  const Message& message = pairs_[pair].messages.front();
  const workload::Operation& sent = operation({message.from, *message.send});
  const Send& send = std::get<Send>(sent.work);
  traffic_.begin(sites_.find(job_, {.from = layout_.sender_to(send.to, message.from), .to = send.to},
                             {{workload::CollectiveKind::kSendReceive, send.size}, send.eager}, sent.purpose),
                 Traffic::Ticket{pair}, std::max(message.latest - now, Time()), now);
}

}  // namespace weft::flow
