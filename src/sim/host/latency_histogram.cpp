#include "sim/host/latency_histogram.h"

#include <cmath>
#include <numeric>

namespace weft::sim {

void LatencyHistogram::extend_to(std::uint64_t bucket) { counts_.resize(bucket + 1); }

void LatencyHistogram::add(const LatencyHistogram& other) {
  end_ = std::max(end_, other.end_);
  counts_.resize(std::max(counts_.size(), other.counts_.size()));
  std::ranges::transform(other.counts_, counts_, counts_.begin(), std::plus());
}

Time LatencyHistogram::quantile(double share) const {
  const Time longest = kStampTick * static_cast<std::int64_t>(end_ - 1);
  const std::uint64_t all = std::reduce(counts_.begin(), counts_.end());
  const auto rank =
      std::max<std::uint64_t>(static_cast<std::uint64_t>(std::ceil(share * static_cast<double>(all))), 1);
  if (rank >= all) return longest;
  std::uint64_t bucket = 0;
  for (std::uint64_t seen = counts_.front(); seen < rank; seen += counts_[bucket]) ++bucket;
  const auto middle = std::bit_cast<double>(((bucket + kFirstBucket) * 2 + 1) << (kDroppedBits - 1));
  return std::min(kStampTick * (static_cast<std::int64_t>(middle) - 1), longest);
}

}  // namespace weft::sim
