// --vary KEY=V1,V2 and --vary KEY1,KEY2=A1:A2,B1:B2.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace weft::formats {

inline constexpr std::size_t kMaxComparedRuns = 10'000;

// One combination of the varied settings, each as KEY=VALUE.
using VariedPoint = std::vector<std::string>;

// Every combination of the options, the last changing fastest. Without options there is one empty point.
std::vector<VariedPoint> read_variations(const std::vector<std::string>& options);

}  // namespace weft::formats
