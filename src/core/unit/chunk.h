// Packets travel between units in chunks. A chunk that was just read is the next to be written, so that the
// memory in use follows the packets in flight and is mostly still in cache.
#pragma once

#include <array>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "core/packet.h"

namespace weft {

struct alignas(1024) Chunk {
  static constexpr std::uint32_t kCapacity = 15;  // with the header, 1 KiB

  Chunk* next = nullptr;
  std::uint32_t count = 0;
  std::array<Packet, kCapacity> slots;

  std::span<Packet> packets() { return {slots.data(), count}; }
};

static_assert(sizeof(Chunk) == alignof(Chunk), "the last slot ends where the chunk does");

struct ChunkList {
  Chunk* first = nullptr;
  Chunk* last = nullptr;
  std::size_t packets = 0;

  void append(ChunkList other) {
    (first == nullptr ? first : last->next) = other.first;
    last = other.last;
    packets += other.packets;
  }
};

// Owns every chunk of a run. Threads take and return them in batches.
class ChunkStore {
 public:
  static constexpr std::size_t kBatch = 256;

  void take_batch(std::vector<Chunk*>& into);
  void return_batch(std::vector<Chunk*>& from);
  // No chunk may be in use, and every ChunkCache must be cleared.
  void clear();

 private:
  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };

  void add_slab();

  std::mutex mutex_;
  std::vector<Chunk*> spare_;
  std::vector<std::unique_ptr<void, Free>> slabs_;
};

// One thread's spare chunks.
class ChunkCache {
 public:
  explicit ChunkCache(ChunkStore& store) : store_(&store) {}

  Chunk* take() {
    if (spare_.empty()) store_->take_batch(spare_);
    Chunk* chunk = spare_.back();
    spare_.pop_back();
    chunk->next = nullptr;
    return chunk;
  }

  void clear() { spare_ = std::vector<Chunk*>(); }

  void give_back(ChunkList list) {
    for (Chunk* chunk = list.first; chunk != nullptr; chunk = chunk->next) spare_.push_back(chunk);
    // A thread that receives more than it sends must not hoard what another has to allocate.
    while (spare_.size() > 8 * ChunkStore::kBatch) store_->return_batch(spare_);
  }

 private:
  ChunkStore* store_;
  std::vector<Chunk*> spare_;
};

}  // namespace weft
