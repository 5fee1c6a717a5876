#include "sim/engine/inbox_sorter.h"

#include <algorithm>
#include <utility>

namespace weft::engine {
namespace {

constexpr std::size_t kFewArrivals = 12;

// Falls back on std::sort if the arrivals turn out to be far from in order.
void insertion_sort(std::span<InboxEntry> arrivals) {
  auto moves_left = static_cast<std::ptrdiff_t>(arrivals.size()) * 16;
  InboxEntry* const first = arrivals.data();
  InboxEntry* const end = first + arrivals.size();
  for (InboxEntry* next = first + 1; next < end; ++next) {
    if (next->order >= next[-1].order) continue;
    const InboxEntry moving = *next;
    InboxEntry* place = next;
    for (; place != first && place[-1].order > moving.order; --place) *place = place[-1];
    *place = moving;
    moves_left -= next - place;
    if (moves_left < 0) {
      std::ranges::sort(arrivals, {}, &InboxEntry::order);
      return;
    }
  }
}

}  // namespace

std::span<const InboxEntry> InboxSorter::sort_several(std::span<InboxEntry> arrivals, Time window_length) {
  const std::size_t count = arrivals.size();
  if (count <= kFewArrivals) {
    insertion_sort(arrivals);
    return arrivals;
  }
  if (std::ranges::is_sorted(arrivals, {}, &InboxEntry::order)) return arrivals;

  const std::uint64_t scale =
      (std::uint64_t{count} << 32) / static_cast<std::uint64_t>(window_length.in_ps());
  const auto bucket = [scale](const InboxEntry& arrival) { return ((arrival.order >> 32) * scale) >> 32; };
  bucket_starts_.assign(count, 0);
  std::uint32_t* const starts = bucket_starts_.data();
#pragma GCC unroll 4
  for (const InboxEntry& arrival : arrivals) ++starts[bucket(arrival)];
  std::uint32_t sum = 0;
#pragma GCC unroll 4
  for (std::uint32_t& start : bucket_starts_) sum += std::exchange(start, sum);

  if (bucketed_.size() < count) bucketed_.resize(count);
  const std::span<InboxEntry> bucketed(bucketed_.data(), count);
#pragma GCC unroll 4
  for (const InboxEntry& arrival : arrivals) bucketed[starts[bucket(arrival)]++] = arrival;
  insertion_sort(bucketed);
  return bucketed;
}

}  // namespace weft::engine
