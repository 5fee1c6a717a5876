// Puts a window's arrivals in order. They are spread over a known span of time, so a bucket sort leaves
// little disorder, and an insertion sort removes that.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/unit/unit.h"

namespace weft::engine {

class InboxSorter {
 public:
  // Keys hold the time since the window's start in their upper half.
  static constexpr Time kLongestWindow = Time::ps(std::int64_t{1} << 31);

  static std::uint64_t key(Time since_start, std::uint32_t port) {
    return static_cast<std::uint64_t>(since_start.in_ps()) << 32 | port;
  }

  // The result lies in `arrivals` or in the sorter, until its next use.
  std::span<const InboxEntry> sort(std::span<InboxEntry> arrivals, Time window_length) {
    return arrivals.size() < 2 ? arrivals : sort_several(arrivals, window_length);
  }

 private:
  std::span<const InboxEntry> sort_several(std::span<InboxEntry> arrivals, Time window_length);

  std::vector<std::uint32_t> bucket_starts_;
  std::vector<InboxEntry> bucketed_;
};

}  // namespace weft::engine
