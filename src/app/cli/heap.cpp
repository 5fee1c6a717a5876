#include "app/cli/heap.h"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstddef>
#include <cstdlib>
#include <memory>

namespace weft::cli {

// glibc has a switch for this, but only in the environment. So the heap is grown once, by address space that
// takes no memory until it is used, and told not to shrink.
void use_huge_pages_for_heap() {
  constexpr int kMib = 1 << 20;
  constexpr int kGrowth = 512 * kMib;
  rlimit address_space{};
  if (getrlimit(RLIMIT_AS, &address_space) != 0 || address_space.rlim_cur != RLIM_INFINITY) return;
  void* first = sbrk(0);
  // NOLINTBEGIN(concurrency-mt-unsafe): there is one thread
  mallopt(M_MMAP_THRESHOLD, 32 * kMib);
  mallopt(M_TRIM_THRESHOLD, 2 * kGrowth);
  mallopt(M_TOP_PAD, kGrowth);
  void* volatile const growth = malloc(kMib);
  free(growth);
  mallopt(M_TOP_PAD, kMib);
  // NOLINTEND(concurrency-mt-unsafe)
  auto size = static_cast<std::size_t>(static_cast<char*>(sbrk(0)) - static_cast<char*>(first));
  if (std::align(static_cast<std::size_t>(getpagesize()), 1, first, size) != nullptr)
    madvise(first, size, MADV_HUGEPAGE);
}

}  // namespace weft::cli
