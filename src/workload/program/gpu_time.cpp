#include "workload/program/gpu_time.h"

#include "core/mean.h"

namespace weft::workload {

GpuTime mean_time(std::span<const GpuTime> ranks, Time whole) {
  GpuTime mean;
  for (std::size_t purpose = 0; purpose < kPurposes; ++purpose)
    mean.by_purpose.at(purpose) =
        mean_of(ranks, [&](const GpuTime& rank) { return rank.by_purpose.at(purpose); });
  mean[Purpose::kIdle] = whole - mean[Purpose::kCompute] - mean.exposed();
  return mean;
}

}  // namespace weft::workload
