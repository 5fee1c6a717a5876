// A simple plan of racks, which tells the cables that are short enough for copper.
//
// The racks stand in one row, with the GPUs in order, and a leaf is in the middle one of those that it
// serves. All other switches have a room of their own, so their links are optical.
#pragma once

#include <optional>

#include "network/topology/clos_shape.h"

namespace weft::study {

// In metres, from a NIC to its leaf. Empty with several planes: each cage then leads to several others,
// which takes fibre.
inline std::optional<double> host_cable_length(const topology::ClosShape& shape, std::uint32_t rack_gpus,
                                               std::uint32_t gpu) {
  constexpr double kWithinRack = 2;
  constexpr double kToTrayAndBack = 5;
  constexpr double kRackWidth = 0.6;
  if (shape.planes > 1) return std::nullopt;
  const std::uint32_t served = shape.tiers.front().children * shape.rails;
  const std::uint32_t first = gpu - gpu % served;
  const std::uint32_t middle = first + (std::min(served, shape.gpus - first) - 1) / 2;
  const std::uint32_t apart = std::max(gpu, middle) / rack_gpus - std::min(gpu, middle) / rack_gpus;
  return apart == 0 ? kWithinRack : kToTrayAndBack + kRackWidth * apart;
}

}  // namespace weft::study
