// The packets that wait in one device, as linked queues. A waiting packet's `arrival` holds the link, since
// the next link will overwrite it anyway.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <ranges>
#include <utility>
#include <vector>

#include "core/packet.h"
#include "core/prefetch.h"

namespace weft::fabric {

class PacketPool {
 public:
  // A circle, in which the first packet follows the last.
  struct Queue {
    Packet* last = nullptr;
    std::uint32_t bytes = 0;

    bool empty() const { return bytes == 0; }
  };

  // The copy stays where it is until it is popped.
  Packet& push(Queue& queue, const Packet& packet) {
    if (free_ == nullptr) [[unlikely]] {
      grow();
    }
    Packet& stored = *free_;
    free_ = next_of(stored);
    Packet& before = queue.empty() ? stored : *queue.last;
    queue.bytes += packet.wire_bytes;
    queue.last = &stored;
    stored = packet;
    stored.arrival = before.arrival;
    link(before, &stored);
    return stored;
  }

  static const Packet& front(const Queue& queue) { return *next_of(*queue.last); }

  // The packet stays where it is until the next push.
  Packet& pop(Queue& queue) {
    Packet& first = *next_of(*queue.last);
    queue.last->arrival = first.arrival;
    prefetch(next_of(first));
    link(first, free_);
    free_ = &first;
    queue.bytes -= first.wire_bytes;
    return first;
  }

  static void for_each(const Queue& queue, const auto& visit) {
    const Packet* packet = queue.last;
    for (std::uint32_t left = queue.bytes; left > 0; left -= packet->wire_bytes) {
      packet = next_of(*packet);
      visit(*packet);
    }
  }

  // For a device that is about to handle so many packets. False if they would touch too little of the pool.
  bool prefetch_for(std::size_t arrivals) const {
    if (capacity_ > arrivals * 2) return false;
    for (const std::vector<Packet>& block : blocks_) prefetch_all(block);
    return true;
  }

  // Counts them, so it is not for each packet.
  std::uint64_t waiting() const {
    std::uint64_t count = capacity_;
    for (const Packet* packet = free_; packet != nullptr; packet = next_of(*packet)) --count;
    return count;
  }

 private:
  static Packet* next_of(const Packet& packet) { return std::bit_cast<Packet*>(packet.arrival); }
  static void link(Packet& packet, Packet* next) { packet.arrival = std::bit_cast<Time>(next); }

  // By blocks, because all the pools of a run grow at once, and none could use what the others had outgrown.
  [[gnu::noinline]] void grow() {
    constexpr std::size_t kLeast = 4;
    constexpr std::size_t kMost = 64;
    std::vector<Packet>& block = blocks_.emplace_back(std::clamp(capacity_, kLeast, kMost));
    capacity_ += block.size();
    for (Packet& packet : std::views::reverse(block)) link(packet, std::exchange(free_, &packet));
  }

  Packet* free_ = nullptr;
  std::size_t capacity_ = 0;
  std::vector<std::vector<Packet>> blocks_;
};

}  // namespace weft::fabric
