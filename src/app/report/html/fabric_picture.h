// The load of every link, as grids of cells: a row for each switch and a column for each of its links.
#pragma once

#include "core/text/value.h"
#include "sim/scenario/setup.h"

namespace weft::report {

// A cell holds its link's load in percent of the busiest NIC link's, so that a link which two flows share
// reads 200. Where a cell stands for many links it holds the highest, and so a collision still shows.
Value fabric_picture(const sim::Setup& setup, const sim::Result& result);

}  // namespace weft::report
