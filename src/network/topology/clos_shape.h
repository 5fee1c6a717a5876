// A Clos fabric, port by port.
//
// A pod of tier 0 is one leaf. A pod of tier t joins `children` pods of the tier below, and each switch at
// the top of those has `width` parents in it. The last pod of a tier may be part full.
#pragma once

#include <cstdint>
#include <vector>

#include "core/units.h"

namespace weft::topology {

// A tier of switches and the links below it.
struct ClosTier {
  std::uint32_t children = 0;  // NICs on a leaf, or lower switches that a switch is cabled to
  std::uint32_t width = 1;     // switches of this tier that each lower one is cabled to; 1 for the leaves
  std::uint32_t bundle = 1;    // parallel links to each child; 1 for the leaves
  Rate link_rate;
  Time link_delay;
  Time switch_delay;
};

struct ClosShape {
  std::uint32_t gpus = 0;
  std::uint32_t planes = 1;
  std::vector<ClosTier> tiers;  // leaves first; the top tier is one pod
  std::uint32_t rails = 1;      // GPU g is on rail g % rails, and a leaf serves one rail
  // If not empty, GPU g's NIC runs at entry g % size, over all its planes, and not at its ports' rate.
  std::vector<Rate> host_rates;
  std::uint32_t storage_nodes = 0;  // the last so many of `gpus` are these
  // Weft chose the leaves' size for real switches. It is not a scale model, or a topology file's shape.
  bool is_full_scale = false;
};

inline std::uint32_t leaves_per_rail(const ClosShape& shape) {
  return divide_up(divide_up(shape.gpus, shape.rails), shape.tiers.front().children);
}

}  // namespace weft::topology
