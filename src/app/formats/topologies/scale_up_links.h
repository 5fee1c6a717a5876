// From a file's links among GPUs and NVSwitches to a scale-up network, which has one size, rate and latency.
#pragma once

#include <optional>
#include <span>

#include "app/formats/text/warnings.h"
#include "network/topology/link_list.h"

namespace weft::formats {

// Nodes from `gpus` on are NVSwitches. Empty if the links join no two GPUs. Throws an InputError at `where`
// unless the GPUs that they join are equal runs of consecutive numbers.
std::optional<topology::LinkList::ScaleUp> scale_up_network(std::span<const topology::LinkList::Link> links,
                                                            std::uint32_t gpus, const Location& where,
                                                            Warnings& warnings);

}  // namespace weft::formats
