#include "core/unit/chunk.h"

#include <sys/mman.h>

#include <new>

namespace weft {

// A large run's packets are spread over more pages than the TLB holds, unless the pages are huge.
void ChunkStore::add_slab() {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  constexpr std::size_t kSmallSlabs = 8;
  const bool huge = slabs_.size() >= kSmallSlabs;
  const std::size_t size = huge ? kHugePage : kBatch * sizeof(Chunk);
  void* const memory = slabs_.emplace_back(std::aligned_alloc(huge ? kHugePage : alignof(Chunk), size)).get();
  if (memory == nullptr) throw std::bad_alloc();
  if (huge) madvise(memory, size, MADV_HUGEPAGE);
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
