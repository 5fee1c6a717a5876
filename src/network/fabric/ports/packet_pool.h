// The packets that wait in one device, as linked queues in one array.
#pragma once

#include <cstdint>
#include <vector>

#include "core/packet.h"
#include "core/prefetch.h"

namespace weft::fabric {

class PacketPool {
 public:
  struct Queue {
    std::uint32_t head = 0;
    std::uint32_t tail = 0;
    std::uint32_t bytes = 0;

    bool empty() const { return bytes == 0; }
  };

  // The copy stays where it is until the next push.
  Packet& push(Queue& queue, const Packet& packet) {
    if (free_ == kNone) [[unlikely]] {
      grow();
    }
    const std::uint32_t slot = free_;
    free_ = next_[slot];
    *(queue.empty() ? &queue.head : &next_[queue.tail]) = slot;
    queue.tail = slot;
    queue.bytes += packet.wire_bytes;
    return packets_[slot] = packet;
  }

  const Packet& front(const Queue& queue) const { return packets_[queue.head]; }

  // The packet stays where it is until the next push.
  Packet& pop(Queue& queue) {
    const std::uint32_t slot = queue.head;
    queue.head = next_[slot];
    next_[slot] = free_;
    free_ = slot;
    queue.bytes -= packets_[slot].wire_bytes;
    return packets_[slot];
  }

  template <class Visit>
  void for_each(const Queue& queue, Visit visit) const {
    for (std::uint32_t slot = queue.head, left = queue.bytes; left > 0; slot = next_[slot]) {
      visit(packets_[slot]);
      left -= packets_[slot].wire_bytes;
    }
  }

  // For a device that is about to handle so many packets. A pool that they would hardly touch is left alone.
  void prefetch_for(std::size_t arrivals) const {
    if (packets_.size() > arrivals * 4) return;
    prefetch_all(packets_);
    prefetch_all(next_);
  }

  // Counts them, so it is not for each packet.
  std::uint64_t waiting() const {
    std::uint64_t count = packets_.size();
    for (std::uint32_t slot = free_; slot != kNone; slot = next_[slot]) --count;
    return count;
  }

 private:
  static constexpr std::uint32_t kNone = ~std::uint32_t{0};

  [[gnu::noinline]] void grow() {
    free_ = static_cast<std::uint32_t>(packets_.size());
    packets_.emplace_back();
    next_.push_back(kNone);
  }

  std::vector<Packet> packets_;
  std::vector<std::uint32_t> next_;
  std::uint32_t free_ = kNone;
};

}  // namespace weft::fabric
