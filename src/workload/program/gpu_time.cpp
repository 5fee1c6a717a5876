#include "workload/program/gpu_time.h"

namespace weft::workload {

GpuTime mean_time(std::span<const GpuTime> ranks, Time whole) {
  GpuTime mean;
  const auto count = std::ssize(ranks);
  for (std::size_t purpose = 0; purpose < kPurposes; ++purpose) {
    Time rest;
    for (const GpuTime& rank : ranks) {
      mean.by_purpose.at(purpose) += rank.by_purpose.at(purpose) / count;
      rest += rank.by_purpose.at(purpose) % Time::ps(count);
    }
    mean.by_purpose.at(purpose) += rest / count;
  }
  mean[Purpose::kIdle] = whole - mean[Purpose::kCompute] - mean.exposed();
  return mean;
}

}  // namespace weft::workload
