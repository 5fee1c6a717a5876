#include "engine/chunk.h"

namespace weft::engine {

void ChunkStore::take_batch(std::vector<Chunk*>& into) {
  const std::scoped_lock lock(mutex_);
  if (spare_.empty()) {
    for (Chunk& chunk : *slabs_.emplace_back(std::make_unique<std::array<Chunk, kBatch>>())) {
      into.push_back(&chunk);
    }
    return;
  }
  into.insert(into.end(), spare_.end() - kBatch, spare_.end());
  spare_.resize(spare_.size() - kBatch);
}

void ChunkStore::return_batch(std::vector<Chunk*>& from) {
  // The oldest go, as they are the least likely to be in this thread's cache.
  const std::scoped_lock lock(mutex_);
  spare_.insert(spare_.end(), from.begin(), from.begin() + kBatch);
  from.erase(from.begin(), from.begin() + kBatch);
}

}  // namespace weft::engine
