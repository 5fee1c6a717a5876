// Counts packets by their latency. Counts can be added in any order, so the figures do not depend on which
// thread saw which packet.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "core/send_stamp.h"

namespace weft::sim {

class LatencyHistogram {
 public:
  // `ticks` are of kStampTick.
  void add(std::uint64_t ticks) {
    const std::uint64_t bucket = bucket_of(ticks);
    if (ticks >= end_) [[unlikely]] {
      end_ = ticks + 1;
      if (bucket >= counts_.size()) extend_to(bucket);
    }
    ++counts_[bucket];
  }
  void add(const LatencyHistogram& other);

  bool empty() const { return end_ == 0; }
  // The latency that this share of the packets did not exceed, to within 0.4%. It is exact for a share of 1.
  Time quantile(double share) const;

  static void members(auto& self, auto& archive) { archive(self.counts_, self.end_); }

 private:
  // A double's exponent and leading bits number the buckets, of which each doubling has 128.
  static constexpr unsigned kDroppedBits = 52 - 7;
  static constexpr std::uint64_t kFirstBucket = std::bit_cast<std::uint64_t>(1.0) >> kDroppedBits;

  static std::uint64_t bucket_of(std::uint64_t ticks) {
    return (std::bit_cast<std::uint64_t>(static_cast<double>(static_cast<std::int64_t>(ticks + 1))) >>
            kDroppedBits) -
           kFirstBucket;
  }
  [[gnu::noinline]] void extend_to(std::uint64_t bucket);

  std::vector<std::uint64_t> counts_;
  std::uint64_t end_ = 0;  // one more than the longest
};

}  // namespace weft::sim
