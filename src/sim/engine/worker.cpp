#include "sim/engine/worker.h"

#include <algorithm>

#include "core/error.h"
#include "core/prefetch.h"

namespace weft::engine {
namespace {

constexpr auto kArrivesLater = [](const Packet& a, const Packet& b) { return a.arrival > b.arrival; };

// The start of a unit leads to the rest of its state.
constexpr std::size_t kUnitPreview = 4 * kCacheLine;

}  // namespace

Worker::Worker(const WorkerPool& pool, unsigned index, unsigned owners, std::size_t units, ChunkStore& store)
    : pool_(pool), context_{Outbox(units, store), {}, index} {
  for (auto& by_owner : mailboxes_) by_owner.resize(owners);
}

std::uint32_t Worker::add_unit(UnitId id, Unit& unit) {
  const auto slot = static_cast<std::uint32_t>(slots_.size());
  slots_.push_back({.unit = &unit, .id = id});
  // The first window visits everyone, to learn their deadlines.
  mark_due(slot);
  ++work_;
  return slot;
}

void Worker::mark_due(std::uint32_t slot) {
  if (!std::exchange(slots_[slot].listed, true)) due_.push_back(slot);
}

void Worker::wake(std::uint32_t slot, Time time) {
  next_event_ = std::min(next_event_, time);
  if (time >= slots_[slot].wake) return;
  slots_[slot].wake = time;
  wakes_.emplace(time, slot);
}

void Worker::collect(Mailbox& mailbox) {
  for (const PacketBatch& batch : mailbox.batches) {
    slots_[batch.slot].inbox.append(batch.chunks);
    mark_due(batch.slot);
  }
  for (const auto& [time, slot] : mailbox.deadlines) wake(slot, time);
  mailbox.batches.clear();
  mailbox.deadlines.clear();
}

void Worker::mark_woken_due(Time end) {
  for (; !wakes_.empty() && wakes_.top().first < end; wakes_.pop()) {
    const auto [time, slot] = wakes_.top();
    if (slots_[slot].wake != time) continue;
    slots_[slot].wake = Time::never();
    mark_due(slot);
  }
}

// In a busy window, looking at every slot is quicker than sorting.
void Worker::order_visits() {
  if (visiting_.size() < slots_.size() / 8) {
    std::ranges::sort(visiting_);
    return;
  }
  visiting_.clear();
  for (std::uint32_t slot = 0; slot < slots_.size(); ++slot) {
    if (slots_[slot].listed) visiting_.push_back(slot);
  }
}

void Worker::run(const Window& window) {
  for (const auto& sender : pool_.workers) collect(sender->mailboxes_[window.parity() ^ 1][context_.thread]);
  mark_woken_due(window.end);
  visiting_.swap(due_);
  due_.clear();
  // In order of id, packets that arrive at one instant reach an inbox in port order already.
  order_visits();
  if (shuffler_) shuffler_->shuffle(visiting_);
  previews_.clear();
  for (const std::uint32_t slot : visiting_)
    previews_.push_back({slots_[slot].unit, slots_[slot].inbox.first, slots_[slot].inbox.packets});
  claimed_.store(0, std::memory_order_relaxed);
  open_window_.store(window.number, std::memory_order_release);

  work_ = 0;
  next_event_ = wakes_.empty() ? Time::never() : wakes_.top().first;
  visit_own(window);
  const std::size_t workers = pool_.workers.size();
  for (std::size_t step = 1; step < workers; ++step)
    steal_from(*pool_.workers[(context_.thread + step) % workers], window);
  if (!due_.empty()) next_event_ = window.end;
  post_batches(window);
}

std::optional<std::uint32_t> Worker::claim() {
  std::size_t next = claimed_.load(std::memory_order_relaxed);
  if (next >= visiting_.size() || pool_.interrupted()) return std::nullopt;
  if (pool_.workers.size() == 1) {
    claimed_.store(next + 1, std::memory_order_relaxed);
  } else {
    next = claimed_.fetch_add(1, std::memory_order_relaxed);
    if (next >= visiting_.size()) return std::nullopt;
  }
  if (next + 1 < visiting_.size()) {
    const Preview& preview = previews_[next + 1];
    prefetch_bytes(preview.unit, kUnitPreview);
    if (preview.packets >= Chunk::kCapacity) {
      prefetch(preview.first_chunk);
    } else if (preview.packets > 0) {
      prefetch_bytes(preview.first_chunk, (preview.packets + 1) * sizeof(Packet));
    }
  }
  return visiting_[next];
}

void Worker::visit_own(const Window& window) {
  while (const auto slot = claim()) {
    const Time deadline = visit(slots_[*slot], window);
    if (deadline < window.end + pool_.lookahead) {
      mark_due(*slot);
    } else {
      wake(*slot, deadline);
    }
  }
}

void Worker::steal_from(Worker& other, const Window& window) {
  if (other.open_window_.load(std::memory_order_acquire) != window.number) return;
  while (const auto slot = other.claim()) {
    const Time deadline = visit(other.slots_[*slot], window);
    mailboxes_[window.parity()][other.context_.thread].deadlines.emplace_back(deadline, *slot);
    next_event_ = std::min(next_event_, deadline);
  }
}

void Worker::post_batches(const Window& window) {
  context_.outbox.hand_over([&](UnitId unit, ChunkList chunks) {
    const Address address = pool_.addresses[index_of(unit)];
    mailboxes_[window.parity()][address.owner].batches.push_back({address.slot, chunks});
    next_event_ = window.end;
  });
}

// Returns when the unit is due again.
Time Worker::visit(Slot& slot, const Window& window) {
  slot.listed = false;
  slot.unit->prefetch_state(slot.inbox.packets);
  const auto inbox = sorter_.sort(gather(slot, window), window.end - window.start);
  work_ += 1 + inbox.size();
  const Time deadline = slot.unit->run(inbox, window.end, context_);
  ensure(deadline >= window.end, "a unit leaves nothing undone in its window");
  for (const Packet* packet : std::span(early_).first(early_count_)) postpone(slot, *packet, window);
  context_.outbox.recycle(std::exchange(slot.inbox, {}));
  return slot.later.empty() ? deadline : std::min(deadline, slot.later.front().arrival);
}

std::span<InboxEntry> Worker::gather(Slot& slot, const Window& window) {
  from_later_.clear();
  for (; !slot.later.empty() && slot.later.front().arrival < window.end; slot.later.pop_back()) {
    std::ranges::pop_heap(slot.later, kArrivesLater);
    from_later_.push_back(slot.later.back());
  }
  const std::size_t most = from_later_.size() + slot.inbox.packets;
  if (arrivals_.size() < most) {
    arrivals_.resize(most);
    early_.resize(most);
  }

  const Time start = window.start;
  const auto length = static_cast<std::uint64_t>((window.end - start).in_ps());
  InboxEntry* next = arrivals_.data();
  const Packet** next_early = early_.data();
  for (Packet& packet : from_later_)
    *next++ = {{InboxSorter::key(packet.arrival - start, packet.ingress)}, &packet};
  for (Chunk* chunk = slot.inbox.first; chunk != nullptr; chunk = chunk->next) {
    if (chunk->next != nullptr) prefetch(chunk->next);
    for (Packet& packet : chunk->packets()) {
      const Time since = packet.arrival - start;
      if (static_cast<std::uint64_t>(since.in_ps()) < length) [[likely]] {
        *next++ = {{InboxSorter::key(since, packet.ingress)}, &packet};
      } else {
        *next_early++ = &packet;
      }
    }
  }
  early_count_ = static_cast<std::size_t>(next_early - early_.data());
  return {arrivals_.data(), next};
}

void Worker::postpone(Slot& slot, const Packet& packet, const Window& window) {
  ensure(packet.arrival >= window.end, "no packet is faster than the lookahead");
  if (packet.arrival < window.end + pool_.lookahead * 2) {
    context_.outbox.append(slot.id) = packet;
  } else {
    slot.later.push_back(packet);
    std::ranges::push_heap(slot.later, kArrivesLater);
  }
}

bool Worker::export_packets(unsigned process, const Window& window, Packer& packer, std::size_t most) {
  std::vector<PacketBatch>& batches = mailboxes_[window.parity()][pool_.workers.size() + process].batches;
  for (; !batches.empty() && packer.size() < most; batches.pop_back()) {
    const PacketBatch& batch = batches.back();
    packer(UnitId{batch.slot}, batch.chunks.packets);
    for (Chunk* chunk = batch.chunks.first; chunk != nullptr; chunk = chunk->next) {
      packer.append(std::as_bytes(chunk->packets()));
    }
    context_.outbox.recycle(batch.chunks);
  }
  return batches.empty();
}

void Worker::import_packets(Unpacker unpacker, const Window& window) {
  while (!unpacker.done()) {
    const auto unit = unpacker.next<UnitId>();
    for (auto left = unpacker.next<std::size_t>(); left > 0; --left) unpacker(context_.outbox.append(unit));
  }
  post_batches(window);
}

std::uint64_t Worker::packets_held() const {
  std::uint64_t count = 0;
  for (const Slot& slot : slots_) count += slot.later.size() + slot.inbox.packets;
  for (const auto& by_owner : mailboxes_) {
    for (const Mailbox& mailbox : by_owner) {
      for (const PacketBatch& batch : mailbox.batches) count += batch.chunks.packets;
    }
  }
  return count;
}

}  // namespace weft::engine
