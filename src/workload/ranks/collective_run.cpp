#include "workload/ranks/collective_run.h"

#include <algorithm>

namespace weft::workload {

CollectiveRun::CollectiveRun(const Layout& layout, Rank rank, const Call& call, Outlet& outlet)
    : layout_(layout),
      outlet_(outlet),
      rank_(rank),
      group_(call.group),
      schedule_(make_schedule(call.collective, layout.group(call.group), layout.tuning())) {
  for (Strand& strand : schedule_->strands(layout.member_of(group_, rank))) {
    look_ahead(strands_.emplace_back(Running{std::move(strand)}));
    if (!strands_.back().window.empty()) ++busy_strands_;
  }
}

// A strand waits only for earlier ones, so one round is enough.
void CollectiveRun::advance() {
  for (Running& running : strands_) {
    while (!running.window.empty() && can_take(running.window.front())) {
      take(running.window.front());
      running.window.pop_front();
      look_ahead(running);
      if (running.window.empty()) --busy_strands_;
    }
  }
}

void CollectiveRun::look_ahead(Running& running) {
  const std::uint32_t channel = running.strand.channel;
  while (running.window.size() < running.strand.slots) {
    const Step* step = running.strand.steps.next();
    if (step == nullptr) return;
    Pending pending{running.produced++, step->piece.length, step->after};
    if (pending.size == Bytes()) continue;
    std::ranges::transform(step->from.all(), pending.from.begin(), [&](Member peer) {
      return &outlet_.receiving(layout_.find({layout_.rank_of(group_, peer), rank_, group_, channel}));
    });
    std::ranges::transform(step->to.all(), pending.to.begin(), [&](Member peer) {
      return &outlet_.sending(layout_.find({rank_, layout_.rank_of(group_, peer), group_, channel}));
    });
    for (const ReceivingEnd* end : pending.from) {
      if (end != nullptr) outlet_.clear_to_send(end->pipe);
    }
    running.window.push_back(pending);
  }
}

bool CollectiveRun::can_take(const Pending& step) const {
  return std::ranges::all_of(step.from,
                             [](const ReceivingEnd* end) { return end == nullptr || end->waiting > 0; }) &&
         std::ranges::all_of(step.to,
                             [](const SendingEnd* end) { return end == nullptr || end->credits > 0; }) &&
         strands_[step.after.strand].taken() >= step.after.steps;
}

void CollectiveRun::take(const Pending& step) {
  for (ReceivingEnd* end : step.from) {
    if (end != nullptr) --end->waiting;
  }
  for (SendingEnd* end : step.to) {
    if (end == nullptr) continue;
    --end->credits;
    ++unacknowledged_;
    outlet_.send(*end, step.size, {Signal::Kind::kData});
  }
}

}  // namespace weft::workload
