// What one thread's units have sent during a window, sorted by receiver.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/ids.h"
#include "core/packet.h"
#include "core/unit/chunk.h"

namespace weft {

class Outbox {
 public:
  Outbox(std::size_t units, ChunkStore& store) : next_(units), pending_(units), chunks_(store) {}

  // Room for one more packet to `unit`, which the caller fills in.
  Packet& append(UnitId unit) {
    Packet*& next = next_[index_of(unit)];
    Packet* const room = is_end(next) ? extend(unit) : next;
    __builtin_prefetch(room + 1, 1);
    next = room + 1;
    return *room;
  }

  // Takes out what has been sent to `unit`. The chunks come back by recycle(), on any thread.
  ChunkList take(UnitId unit) {
    const Packet* const next = std::exchange(next_[index_of(unit)], nullptr);
    if (next == nullptr) return {};
    ChunkList chunks = std::exchange(pending_[index_of(unit)], {});
    chunks.last->count = static_cast<std::uint32_t>(next - chunks.last->slots.data());
    chunks.packets -= Chunk::kCapacity - chunks.last->count;
    return chunks;
  }

  // Empties the outbox through deliver(UnitId, ChunkList).
  template <class Deliver>
  void hand_over(Deliver deliver) {
    for (const UnitId unit : receivers_) {
      if (const ChunkList chunks = take(unit); chunks.first != nullptr) deliver(unit, chunks);
    }
    receivers_.clear();
  }

  void recycle(ChunkList list) { chunks_.give_back(list); }
  void forget_spare_chunks() { chunks_.clear(); }

 private:
  // Chunks are aligned to their size, so the address tells that one is full, or that there is none.
  static bool is_end(const Packet* next) { return std::bit_cast<std::uintptr_t>(next) % sizeof(Chunk) == 0; }

  [[gnu::noinline]] Packet* extend(UnitId unit) {
    ChunkList& pending = pending_[index_of(unit)];
    if (pending.first == nullptr) receivers_.push_back(unit);
    Chunk* chunk = chunks_.take();
    chunk->count = Chunk::kCapacity;
    pending.append({chunk, chunk, Chunk::kCapacity});
    return chunk->slots.data();
  }

  // By receiver.
  std::vector<Packet*> next_;  // the free part of its last chunk
  std::vector<ChunkList> pending_;
  std::vector<UnitId> receivers_;
  ChunkCache chunks_;
};

}  // namespace weft
