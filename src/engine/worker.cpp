#include "engine/worker.h"

#include <algorithm>

#include "core/error.h"

namespace weft::engine {
namespace {

bool arrives_later(const Packet& a, const Packet& b) { return a.arrival > b.arrival; }

std::size_t count_packets(ChunkList list) {
  std::size_t count = 0;
  for (const Chunk* chunk = list.first; chunk != nullptr; chunk = chunk->next) count += chunk->count;
  return count;
}

}  // namespace

Worker::Worker(std::span<Unit* const> all_units, unsigned index, unsigned workers, Time lookahead,
               ChunkStore& store)
    : workers_(workers), lookahead_(lookahead), context_{Outbox(all_units.size(), store), {}, index} {
  for (auto& by_receiver : parcels_) by_receiver.resize(workers);
  slots_.reserve(all_units.size() / workers + 1);
  for (std::size_t unit = index; unit < all_units.size(); unit += workers) {
    slots_.push_back({.unit = all_units[unit]});
    // The first window visits everyone, to learn their deadlines.
    list(static_cast<std::uint32_t>(slots_.size() - 1));
  }
}

void Worker::list(std::uint32_t slot) {
  if (!std::exchange(slots_[slot].listed, true)) due_.push_back(slot);
}

void Worker::collect(Worker& sender, const Window& window) {
  std::vector<Parcel>& parcels = sender.parcels_[window.parity ^ 1][context_.thread];
  for (const Parcel& parcel : parcels) {
    slots_[parcel.slot].inbox.append(parcel.chunks);
    list(parcel.slot);
  }
  parcels.clear();
}

void Worker::wake(std::uint32_t slot, Time time) {
  next_event_ = std::min(next_event_, time);
  if (time >= slots_[slot].wake) return;
  slots_[slot].wake = time;
  wakes_.emplace(time, slot);
}

void Worker::list_woken(Time end) {
  for (; !wakes_.empty() && wakes_.top().first < end; wakes_.pop()) {
    const auto [time, slot] = wakes_.top();
    if (slots_[slot].wake != time) continue;
    slots_[slot].wake = Time::never();
    list(slot);
  }
}

void Worker::run(const Window& window) {
  list_woken(window.end);
  visiting_.swap(due_);
  due_.clear();
  // In order of id, packets that arrive at one instant reach an inbox in port order already.
  std::ranges::sort(visiting_);
  if (shuffler_) shuffler_->shuffle(visiting_);
  for (const std::uint32_t slot : visiting_) visit(slot, window);

  bool busy = !due_.empty();
  context_.outbox.hand_over([&](UnitId unit, ChunkList chunks) {
    parcels_[window.parity][index_of(unit) % workers_].push_back({index_of(unit) / workers_, chunks});
    busy = true;
  });
  const Time next_wake = wakes_.empty() ? Time::never() : wakes_.top().first;
  next_event_ = busy ? window.end : next_wake;
}

void Worker::visit(std::uint32_t index, const Window& window) {
  Slot& slot = slots_[index];
  slot.listed = false;
  const auto inbox = sorter_.sort(gather(index, window), window.end - window.start);
  Time deadline = slot.unit->run(inbox, window.end, context_);
  ensure(deadline >= window.end, "a unit leaves nothing undone in its window");
  context_.outbox.recycle(std::exchange(slot.inbox, {}));

  if (!slot.later.empty()) deadline = std::min(deadline, slot.later.front().arrival);
  if (deadline >= slot.wake) return;
  if (deadline < window.end + lookahead_) {
    list(index);
  } else {
    slot.wake = deadline;
    wakes_.emplace(deadline, index);
  }
}

std::span<Arrival> Worker::gather(std::uint32_t index, const Window& window) {
  Slot& slot = slots_[index];
  matured_.clear();
  for (; !slot.later.empty() && slot.later.front().arrival < window.end; slot.later.pop_back()) {
    std::ranges::pop_heap(slot.later, arrives_later);
    matured_.push_back(slot.later.back());
  }
  const std::size_t most = matured_.size() + count_packets(slot.inbox);
  if (arrivals_.size() < most) arrivals_.resize(most);

  const Time start = window.start;
  const auto length = static_cast<std::uint64_t>((window.end - start).in_ps());
  Arrival* next = arrivals_.data();
  for (Packet& packet : matured_) *next++ = {InboxSorter::key(packet, start), &packet};
  for (Chunk* chunk = slot.inbox.first; chunk != nullptr; chunk = chunk->next) {
    for (Packet& packet : chunk->packets()) {
      if (static_cast<std::uint64_t>((packet.arrival - start).in_ps()) < length) {
        *next++ = {InboxSorter::key(packet, start), &packet};
      } else {
        postpone(index, packet, window);
      }
    }
  }
  return {arrivals_.data(), next};
}

void Worker::postpone(std::uint32_t index, const Packet& packet, const Window& window) {
  ensure(packet.arrival >= window.end, "no packet is faster than the lookahead");
  if (packet.arrival < window.end + lookahead_ * 2) {
    context_.outbox.append(UnitId{index * workers_ + context_.thread}) = packet;
  } else {
    slots_[index].later.push_back(packet);
    std::ranges::push_heap(slots_[index].later, arrives_later);
  }
}

std::uint64_t Worker::packets_held() const {
  std::uint64_t count = 0;
  for (const Slot& slot : slots_) count += slot.later.size();
  for (const auto& by_receiver : parcels_) {
    for (const std::vector<Parcel>& parcels : by_receiver) {
      for (const Parcel& parcel : parcels) count += count_packets(parcel.chunks);
    }
  }
  return count;
}

}  // namespace weft::engine
