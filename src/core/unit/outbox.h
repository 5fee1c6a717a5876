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
  Outbox(std::size_t units, ChunkStore& store) : pending_(units), chunks_(store) {}

  // Room for one more packet to `unit`, which the caller fills in.
  Packet& append(UnitId unit) {
    Pending& pending = pending_[index_of(unit)];
    if (pending.next == pending.end) extend(unit);
    __builtin_prefetch(pending.next + 1, 1);
    return *pending.next++;
  }

  // Empties the outbox through deliver(UnitId, ChunkList). The chunks come back by recycle(), on any thread.
  template <class Deliver>
  void hand_over(Deliver deliver) {
    for (const UnitId unit : receivers_) {
      Pending& pending = pending_[index_of(unit)];
      const auto unused = static_cast<std::uint32_t>(pending.end - pending.next);
      pending.chunks.last->count -= unused;
      pending.chunks.packets -= unused;
      deliver(unit, pending.chunks);
      pending = {};
    }
    receivers_.clear();
  }

  void recycle(ChunkList list) { chunks_.give_back(list); }

 private:
  // The packets for one receiver, and the free part of their last chunk.
  struct Pending {
    Packet* next = nullptr;
    Packet* end = nullptr;
    ChunkList chunks;
  };

  [[gnu::noinline]] void extend(UnitId unit) {
    Pending& pending = pending_[index_of(unit)];
    if (pending.next == nullptr) receivers_.push_back(unit);
    Chunk* chunk = chunks_.take();
    chunk->count = Chunk::kCapacity;
    pending.chunks.append({chunk, chunk, Chunk::kCapacity});
    pending.next = chunk->slots.data();
    pending.end = pending.next + Chunk::kCapacity;
  }

  std::vector<Pending> pending_;  // by receiver
  std::vector<UnitId> receivers_;
  ChunkCache chunks_;
};

}  // namespace weft
