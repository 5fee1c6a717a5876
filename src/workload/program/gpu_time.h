// Where the time of a job's GPUs went.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "core/ids.h"
#include "core/units.h"

namespace weft::workload {

// What a GPU is busy with. While it has several things under way, the time counts for the first in this list.
enum class Purpose : std::uint8_t {
  kCompute,
  kTensor,
  kExpert,
  kPipeline,
  kIdle,  // the rank has ended, or waits for the peer of a send or a receive
  kData,
  kOther,
};

inline constexpr std::size_t kPurposes = index_of(Purpose::kOther) + 1;

struct GpuTime {
  std::array<Time, kPurposes> by_purpose{};

  Time& operator[](Purpose purpose) { return by_purpose.at(index_of(purpose)); }
  Time operator[](Purpose purpose) const { return by_purpose.at(index_of(purpose)); }
  bool operator==(const GpuTime&) const = default;

  // The communication that no compute hides.
  Time exposed() const {
    const GpuTime& time = *this;
    return time[Purpose::kTensor] + time[Purpose::kExpert] + time[Purpose::kPipeline] + time[Purpose::kData] +
           time[Purpose::kOther];
  }
};

// The idle time takes what is left of `whole`, so that the parts add up.
GpuTime mean_time(std::span<const GpuTime> ranks, Time whole);

}  // namespace weft::workload
