// What one thread's units have sent during a window, sorted by receiver.
#pragma once

#include <cstddef>
#include <vector>

#include "core/ids.h"
#include "core/packet.h"
#include "core/unit/chunk.h"

namespace weft {

class Outbox {
 public:
  Outbox(std::size_t units, ChunkStore& store) : lanes_(units), chunks_(store) {}

  // Room for one more packet to `unit`, which the caller fills in.
  Packet& append(UnitId unit) {
    Lane& lane = lanes_[index_of(unit)];
    if (lane.next == lane.end) extend(unit);
    __builtin_prefetch(lane.next + 1, 1);
    return *lane.next++;
  }

  // Empties the outbox through deliver(UnitId, ChunkList). The chunks come back by recycle(), on any thread.
  template <class Deliver>
  void hand_over(Deliver deliver) {
    for (const UnitId unit : receivers_) {
      Lane& lane = lanes_[index_of(unit)];
      const auto unused = static_cast<std::uint32_t>(lane.end - lane.next);
      lane.chunks.last->count -= unused;
      lane.chunks.packets -= unused;
      deliver(unit, lane.chunks);
      lane = {};
    }
    receivers_.clear();
  }

  void recycle(ChunkList list) { chunks_.give_back(list); }

 private:
  struct Lane {
    Packet* next = nullptr;
    Packet* end = nullptr;
    ChunkList chunks;
  };

  [[gnu::noinline]] void extend(UnitId unit) {
    Lane& lane = lanes_[index_of(unit)];
    if (lane.next == nullptr) receivers_.push_back(unit);
    Chunk* chunk = chunks_.take();
    chunk->count = Chunk::kCapacity;
    lane.chunks.append({chunk, chunk, Chunk::kCapacity});
    lane.next = chunk->slots.data();
    lane.end = lane.next + Chunk::kCapacity;
  }

  std::vector<Lane> lanes_;
  std::vector<UnitId> receivers_;
  ChunkCache chunks_;
};

}  // namespace weft
