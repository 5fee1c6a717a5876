#include "sim/study/sampled/phases/step_run.h"

#include <utility>

namespace weft::study {

using workload::Call;
using workload::Compute;
using workload::Rank;
using workload::Receive;
using workload::Send;

StepRun::StepRun(const workload::Layout& layout, JobId job, const Sites& sites, Time now)
    : layout_(layout), job_(job), sites_(sites), is_over_(layout.plan().ranks()), meetings_(sites.size()) {
  ranks_.reserve(is_over_.size());
  for (std::uint32_t rank = 0; rank < is_over_.size(); ++rank) {
    ranks_.emplace_back(layout.plan().script(Rank{rank})).start(now);
    stirred_.push_back(Rank{rank});
  }
  settle(now);
}

void StepRun::handle_deadline(Time now) {
  while (const std::optional<Part> part = computations_.take_due(now)) {
    finish(*part, now);
    settle(now);
  }
}

std::optional<StepRun::Ready> StepRun::poll_ready() {
  if (ready_.empty()) return std::nullopt;
  const Ready oldest = ready_.front();
  ready_.pop_front();
  return oldest;
}

void StepRun::handle_end(SiteId site, Time now) {
  Meeting& meeting = meetings_[index_of(site)];
  for (const Part part : meeting.present) finish(part, now);
  meeting.present.clear();
  start_next_message(site, meeting);
  settle(now);
}

workload::GpuTime StepRun::gpu_time(Time length) const {
  std::vector<workload::GpuTime> spent;
  spent.reserve(ranks_.size());
  for (const workload::ScriptRun& rank : ranks_) spent.push_back(rank.time_spent());
  return mean_time(spent, length);
}

const workload::Operation& StepRun::operation(Part part) const {
  return ranks_[index_of(part.rank)].operation(part.operation);
}

void StepRun::finish(Part part, Time now) {
  ranks_[index_of(part.rank)].finish(part.operation, now);
  stirred_.push_back(part.rank);
}

void StepRun::settle(Time now) {
  while (!stirred_.empty()) {
    const Rank rank = stirred_.back();
    stirred_.pop_back();
    workload::ScriptRun& script = ranks_[index_of(rank)];
    while (const auto started = script.start_next(now)) begin({rank, started->id}, now);
    if (!script.has_ended() || is_over_[index_of(rank)]) continue;
    is_over_[index_of(rank)] = true;
    ++ranks_ended_;
  }
}

void StepRun::begin(Part part, Time now) {
  ++operations_;
  const auto& work = operation(part).work;
  if (const auto* call = std::get_if<Call>(&work)) return join_call(part, *call, now);
  if (const auto* send = std::get_if<Send>(&work))
    return post(part, {.from = part.rank, .to = send->to}, now);
  if (const auto* receive = std::get_if<Receive>(&work))
    return post(part, {.from = *receive->from, .to = part.rank}, now);
  const Time duration = std::get<Compute>(work).duration;
  if (duration == Time()) return finish(part, now);
  computations_.add(now + duration, part);
}

void StepRun::join_call(Part part, const Call& call, Time now) {
  if (!layout_.has_traffic(call)) return finish(part, now);
  const SiteId site = sites_.find({job_, {call.group}}).value();
  std::vector<Part>& present = meetings_[index_of(site)].present;
  present.push_back(part);
  if (present.size() == layout_.group(call.group).size())
    ready_.push_back({site, call.collective, operation(part).purpose});
}

void StepRun::post(Part part, const workload::Venue& venue, Time now) {
  // A receive for which nothing is ever sent waits for good.
  const std::optional<SiteId> site = sites_.find({job_, venue});
  if (!site) return;
  Meeting& meeting = meetings_[index_of(*site)];
  const bool is_send = part.rank == venue.from;
  const auto paired_with = [&](Part other) {
    return is_send ? std::pair(part, other) : std::pair(other, part);
  };
  std::vector<Part>& others = is_send ? meeting.receives : meeting.sends;
  const auto found = std::ranges::find_if(others, [&](Part other) {
    const auto [send, receive] = paired_with(other);
    const std::optional<std::uint64_t> wanted = std::get<Receive>(operation(receive).work).tag;
    return !wanted || wanted == std::get<Send>(operation(send).work).tag;
  });
  if (found == others.end()) return (is_send ? meeting.sends : meeting.receives).push_back(part);
  for (const Part each : {part, *found}) ranks_[index_of(each.rank)].meet(each.operation, now);
  meeting.matched.push_back(paired_with(*found));
  others.erase(found);
  if (meeting.present.empty()) start_next_message(*site, meeting);
}

void StepRun::start_next_message(SiteId site, Meeting& meeting) {
  if (meeting.matched.empty()) return;
  const auto [send, receive] = meeting.matched.front();
  meeting.matched.erase(meeting.matched.begin());
  meeting.present = {send, receive};
  const workload::Operation& sent = operation(send);
  ready_.push_back(
      {site, {workload::CollectiveKind::kSendReceive, std::get<Send>(sent.work).size}, sent.purpose});
}

}  // namespace weft::study
