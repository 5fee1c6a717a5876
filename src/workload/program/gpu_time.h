// Where the time of a job's GPUs went.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "core/ids.h"
#include "core/units.h"

namespace weft::workload {

// What a GPU is busy with. While it has several things under way, the time counts for the first in this list.
enum class Purpose : std::uint8_t {
  kCompute,
  kTensor,
  kContext,
  kExpert,
  kPipeline,
  kIdle,  // the rank has ended, or waits for the peer of a send or a receive
  kData,
  kCheckpoint,
  kOther,
};

inline constexpr std::size_t kPurposes = index_of(Purpose::kOther) + 1;

// The kinds of parallelism, in the order in which results list them.
inline constexpr std::array kParallelisms{Purpose::kTensor, Purpose::kContext, Purpose::kPipeline,
                                          Purpose::kData, Purpose::kExpert};

constexpr std::string_view name_of(Purpose purpose) {
  constexpr std::array<std::string_view, kPurposes> kNames{
      "compute", "tensor", "context", "expert", "pipeline", "idle", "data", "checkpoint", "other"};
  return kNames.at(index_of(purpose));
}

// "tensor-parallel traffic", for one of kParallelisms.
std::string traffic_of(Purpose purpose);

struct GpuTime {
  std::array<Time, kPurposes> by_purpose{};

  Time& operator[](Purpose purpose) { return by_purpose.at(index_of(purpose)); }
  Time operator[](Purpose purpose) const { return by_purpose.at(index_of(purpose)); }
  bool operator==(const GpuTime&) const = default;

  // The communication that no compute hides.
  Time exposed() const {
    Time sum = (*this)[Purpose::kCheckpoint] + (*this)[Purpose::kOther];
    for (const Purpose purpose : kParallelisms) sum += (*this)[purpose];
    return sum;
  }
};

// The idle time takes what is left of `whole`, so that the parts add up.
GpuTime mean_time(std::span<const GpuTime> ranks, Time whole);

}  // namespace weft::workload
