#include "core/unit/chunk.h"

#include <sys/mman.h>

#include <algorithm>
#include <memory>
#include <new>

namespace weft {

// Each slab adds about an eighth. A large run's packets are spread over more pages than the TLB holds, unless
// the pages are huge.
void ChunkStore::add_slab() {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  constexpr std::size_t kSlabsOfOneSize = 8;
  constexpr std::size_t kMostDoublings = 6;
  const std::size_t size = kBatch * sizeof(Chunk)
                           << std::min(slabs_.size() / kSlabsOfOneSize, kMostDoublings);
  void* const memory = slabs_.emplace_back(std::aligned_alloc(alignof(Chunk), size)).get();
  if (memory == nullptr) throw std::bad_alloc();
  void* huge = memory;
  if (std::size_t rest = size; std::align(kHugePage, kHugePage, huge, rest) != nullptr)
    madvise(huge, rest / kHugePage * kHugePage, MADV_HUGEPAGE);
  for (std::size_t index = size / sizeof(Chunk); index-- > 0;)
    spare_.push_back(new (static_cast<Chunk*>(memory) + index) Chunk);
}

void ChunkStore::take_batch(std::vector<Chunk*>& into) {
  const std::scoped_lock lock(mutex_);
  if (spare_.empty()) add_slab();
  into.insert(into.end(), spare_.end() - kBatch, spare_.end());
  spare_.resize(spare_.size() - kBatch);
}

void ChunkStore::clear() {
  spare_ = std::vector<Chunk*>();
  slabs_.clear();
}

void ChunkStore::return_batch(std::vector<Chunk*>& from) {
  // The oldest go, as they are the least likely to be in this thread's cache.
  const std::scoped_lock lock(mutex_);
  spare_.insert(spare_.end(), from.begin(), from.begin() + kBatch);
  from.erase(from.begin(), from.begin() + kBatch);
}

}  // namespace weft
