#include "workload/ranks/collective_run.h"

#include <algorithm>

namespace weft::workload {

CollectiveRun::CollectiveRun(const Layout& layout, Rank rank, const Call& call, Proxy& proxy)
    : layout_(layout),
      proxy_(proxy),
      rank_(rank),
      group_(call.group),
      schedule_(make_schedule(call.collective, layout.group(call.group), layout.tuning())) {
  for (ThreadBlock& thread_block : schedule_->thread_blocks(layout.member_of(group_, rank))) {
    look_ahead(thread_blocks_.emplace_back(Running{std::move(thread_block)}));
    if (!thread_blocks_.back().window.empty()) ++busy_thread_blocks_;
  }
}

// A thread block waits only for earlier ones, so one round is enough.
void CollectiveRun::advance() {
  for (Running& running : thread_blocks_) {
    while (!running.window.empty() && can_take(running.window.front())) {
      take(running.window.front());
      running.window.pop_front();
      look_ahead(running);
      if (running.window.empty()) --busy_thread_blocks_;
    }
  }
}

void CollectiveRun::look_ahead(Running& running) {
  const std::uint32_t channel = running.thread_block.channel;
  while (running.window.size() < running.thread_block.slots) {
    const Step* step = running.thread_block.steps.next();
    if (step == nullptr) return;
    Pending pending{running.produced++, step->piece.length, step->after};
    if (pending.size == Bytes()) continue;
    std::ranges::transform(step->from.all(), pending.from.begin(), [&](Member peer) {
      return &proxy_.receiving(layout_.find({layout_.rank_of(group_, peer), rank_, group_, channel}));
    });
    std::ranges::transform(step->to.all(), pending.to.begin(), [&](Member peer) {
      return &proxy_.sending(layout_.find({rank_, layout_.rank_of(group_, peer), group_, channel}));
    });
    for (const ReceivingEnd* end : pending.from) {
      if (end != nullptr) proxy_.clear_to_send(end->peer_channel);
    }
    running.window.push_back(pending);
  }
}

bool CollectiveRun::can_take(const Pending& step) const {
  return std::ranges::all_of(step.from,
                             [](const ReceivingEnd* end) { return end == nullptr || end->waiting > 0; }) &&
         std::ranges::all_of(step.to,
                             [](const SendingEnd* end) { return end == nullptr || end->credits > 0; }) &&
         thread_blocks_[step.after.thread_block].taken() >= step.after.steps;
}

void CollectiveRun::take(const Pending& step) {
  for (ReceivingEnd* end : step.from) {
    if (end != nullptr) --end->waiting;
  }
  for (SendingEnd* end : step.to) {
    if (end == nullptr) continue;
    --end->credits;
    ++unacknowledged_;
    proxy_.send(*end, step.size, {Signal::Kind::kData});
  }
}

}  // namespace weft::workload
