// A topology file overrides settings, but never silently.
#pragma once

#include "app/formats/input_file.h"
#include "app/formats/settings/settings.h"
#include "app/formats/text/warnings.h"
#include "sim/scenario/scenario.h"

namespace weft::formats {

// A site's file leaves some things to the scenario's settings, and gives its servers a GPU for each NIC
// unless they say otherwise.
topology::GivenFabric fabric_of(TopologyFile file, bool server_size_is_given, sim::Scenario& scenario);

// Refuses another number of GPUs or planes than the file has, and warns of the other settings that it
// overrides. The planes of a design only draw a warning, since a file fixes the graph for every design.
void check_against_given_fabric(const sim::Scenario& scenario, const Origins& origins,
                                const Origins& from_designs, Warnings& warnings);

}  // namespace weft::formats
