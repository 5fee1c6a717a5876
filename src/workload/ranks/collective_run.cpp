#include "workload/ranks/collective_run.h"

#include <algorithm>

#include "core/prefetch.h"
#include "workload/library/protocol.h"
#include "workload/ranks/kernel_time.h"

namespace weft::workload {
namespace {

// In a mesh a GPU can use only its links to the members that it talks to.
double share_of_links(const Layout& layout, const Call& call) {
  const std::uint32_t width = layout.group(call.group).widest();
  if (!layout.tuning().library.mesh || width == 1) return 1;
  const double peers = call.collective.kind == CollectiveKind::kSendReceive ? 1 : width - 1;
  return peers / (layout.cluster().domain_size() - 1);
}

}  // namespace

CollectiveRun::CollectiveRun(const Layout& layout, Rank rank, const Call& call, Proxy& proxy, RunId run)
    : layout_(layout),
      proxy_(proxy),
      rank_(rank),
      group_(call.group),
      run_(run),
      schedule_(make_schedule(call.collective, layout.group(call.group), layout.tuning())),
      share_of_links_(share_of_links(layout, call)) {
  for (ThreadBlock& thread_block : schedule_->thread_blocks(layout.member_of(group_, rank)))
    thread_blocks_.push_back({std::move(thread_block)});
}

void CollectiveRun::open() {
  for (std::uint32_t each = 0; each < thread_blocks_.size(); ++each) {
    look_ahead(each);
    if (!thread_blocks_[each].window.empty()) ++busy_thread_blocks_;
  }
}

void CollectiveRun::start() {
  has_started_ = true;
  for (std::uint32_t each = 0; each < thread_blocks_.size(); ++each) advance(each);
}

void CollectiveRun::advance(std::uint32_t thread_block) {
  if (!has_started_ || thread_block >= thread_blocks_.size()) return;
  Running& running = thread_blocks_[thread_block];
  while (!running.is_in_step && !running.window.empty() && can_take(running.window.front())) {
    const Time length = begin_step(running);
    running.is_in_step = length > Time();
    running.is_in_step ? proxy_.set_timer(length, Proxy::StepEnd{run_, group_, thread_block})
                       : end_step(thread_block);
  }
  if (running.follower) advance(*running.follower);
}

void CollectiveRun::on_step_end(std::uint32_t thread_block) {
  thread_blocks_[thread_block].is_in_step = false;
  end_step(thread_block);
  advance(thread_block);
}

void CollectiveRun::prefetch(std::uint32_t thread_block, int stage) const {
  if (thread_block >= thread_blocks_.size()) return;
  const Running& running = thread_blocks_[thread_block];
  if (stage == 0) return weft::prefetch(&running);
  if (running.window.empty()) return;
  const Pending& step = running.window.front();
  if (stage == 1) {
    weft::prefetch(&step);
    return running.thread_block.steps.prefetch_state();
  }
  if (step.to.front() != nullptr) weft::prefetch(step.to.front());
  if (step.from.front() != nullptr) weft::prefetch(step.from.front());
}

void CollectiveRun::look_ahead(std::uint32_t thread_block) {
  Running& running = thread_blocks_[thread_block];
  const Protocol protocol = schedule_->choice().protocol;
  while (running.window.size() < running.thread_block.slots) {
    const Step* step = running.thread_block.steps.next();
    if (step == nullptr) return;
    Pending pending{{}, running.produced++, step->size(), {}, step->after, step->buffers};
    if (pending.size == Bytes()) continue;
    if (step->after.steps > 0) thread_blocks_[step->after.thread_block].follower = thread_block;
    if (!step->to.all().empty()) {
      // Counted over all pieces, so that rounding leaves the total that the schedule announced.
      pending.with_flags =
          with_flags(running.sent + pending.size, protocol) - with_flags(running.sent, protocol);
      running.sent += pending.size;
    }
    set_ends(pending, *step, thread_block);
    for (const ReceivingEnd* end : pending.from) {
      if (end != nullptr) proxy_.clear_to_send(end->peer_channel);
    }
    running.window.push_back(pending);
  }
}

CollectiveRun::KnownEnds CollectiveRun::find_ends(const Step& step, const ThreadBlock& block) {
  KnownEnds ends{{}, step.from, step.to};
  const auto peer_channel = [&](Rank from, Rank to) {
    const bool through_sharp = block.sharp_channel && !layout_.in_one_domain(from, to);
    const PeerChannelId id =
        layout_.find({from, to, group_, through_sharp ? *block.sharp_channel : block.channel});
    ends.leave_domain |= !layout_.peer_channel(id).scale_up;
    return id;
  };
  std::ranges::transform(step.from.all(), ends.from.begin(), [&](Member peer) {
    return &proxy_.receiving(peer_channel(layout_.rank_of(group_, peer), rank_));
  });
  std::ranges::transform(step.to.all(), ends.to.begin(), [&](Member peer) {
    return &proxy_.sending(peer_channel(rank_, layout_.rank_of(group_, peer)));
  });
  return ends;
}

void CollectiveRun::set_ends(Pending& pending, const Step& step, std::uint32_t thread_block) {
  Running& running = thread_blocks_[thread_block];
  KnownEnds& ends = running.latest;
  if (ends.senders != step.from || ends.receivers != step.to) ends = find_ends(step, running.thread_block);
  pending.from = ends.from;
  pending.to = ends.to;
  for (ReceivingEnd* end : std::span(ends.from).first(step.from.all().size()))
    end->thread_block = thread_block;
  for (SendingEnd* end : std::span(ends.to).first(step.to.all().size())) end->thread_block = thread_block;
  const Group& group = layout_.group(group_);
  const bool between_hosts =
      group.coords_of(step.piece.origin).host != group.coords_of(step.piece.target).host;
  pending.for_network = between_hosts || ends.leave_domain;
  pending.is_relayed = between_hosts && !step.from.all().empty() && !step.to.all().empty();
}

bool CollectiveRun::can_take(const Pending& step) const {
  return std::ranges::all_of(step.from,
                             [](const ReceivingEnd* end) { return end == nullptr || end->waiting > 0; }) &&
         std::ranges::all_of(step.to,
                             [](const SendingEnd* end) { return end == nullptr || end->credits > 0; }) &&
         (step.after.steps == 0 || thread_blocks_[step.after.thread_block].taken() >= step.after.steps);
}

bool CollectiveRun::is_stored(const SendingEnd& end) const {
  return !layout_.tuning().library.is_ideal() && layout_.peer_channel(end.peer_channel).scale_up;
}

Time CollectiveRun::begin_step(const Running& running) {
  const Pending& step = running.window.front();
  for (ReceivingEnd* end : step.from) {
    if (end != nullptr) --end->waiting;
  }
  for (SendingEnd* end : step.to) {
    if (end == nullptr) continue;
    --end->credits;
    ++unacknowledged_;
  }
  const Library& library = layout_.tuning().library;
  if (library.is_ideal() || step.is_relayed) return {};

  const Choice& choice = schedule_->choice();
  StepTime time = step_time(step.size, choice, running.thread_block.threads, step.for_network, library.costs);
  // Each buffer's copy waits for memory before the next begins.
  if (step.buffers > 0) time.fence = layout_.cluster().scale_up_latency * step.buffers;
  const Time now = proxy_.now();
  Time copied = now + time.copy;
  for (SendingEnd* end : step.to) {
    if (end == nullptr || !is_stored(*end)) continue;
    const Proxy::Passage passage = proxy_.occupy_links(end->peer_channel, step.with_flags, share_of_links_);
    copied = std::max(copied, passage.last);
    // Flags let the receiver begin with the first line, and it is no quicker over the rest than the sender.
    const Time visible = choice.protocol == Protocol::kSimple
                             ? copied + time.fence
                             : std::max(now + time.first_data, passage.first);
    proxy_.store(*end, step.with_flags, {choice.uses_nvls() ? Signal::Kind::kForSwitch : Signal::Kind::kData},
                 visible);
  }
  return copied + time.fence - now;
}

void CollectiveRun::end_step(std::uint32_t thread_block) {
  Running& running = thread_blocks_[thread_block];
  const Pending& step = running.window.front();
  for (SendingEnd* end : step.to) {
    if (end != nullptr && !is_stored(*end)) proxy_.send(*end, step.with_flags, {Signal::Kind::kData});
  }
  running.window.pop_front();
  look_ahead(thread_block);
  if (running.window.empty()) --busy_thread_blocks_;
}

}  // namespace weft::workload
