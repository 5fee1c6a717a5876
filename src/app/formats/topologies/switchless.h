// Link lists whose hosts have no network switch. Every packet needs one, so each gets a switch that stands
// for the part of the hardware that forwards. New switches are numbered from `first_free_number`.
#pragma once

#include <vector>

#include "core/error.h"
#include "network/topology/link_list.h"

namespace weft::formats {

// For a mesh, a ring or a torus. Takes the links between hosts out of `others`. A host that has one gets a
// router, which takes all its cables, and a NIC as fast as they are together.
void let_hosts_forward(topology::LinkList& list, std::vector<topology::LinkList::Link>& others,
                       std::uint32_t first_free_number, const Location& where);

// For one server. Plain flows then cross a switch at the rate of its scale-up network.
void stand_in_for_nvswitches(topology::LinkList& list, const topology::LinkList::ScaleUp& network,
                             std::uint32_t first_free_number);

}  // namespace weft::formats
