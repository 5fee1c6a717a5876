// Finds out why ranks have not ended, by following what waits for what.
#pragma once

#include <span>
#include <string>

#include "workload/ranks/layout.h"
#include "workload/ranks/rank_state.h"

namespace weft::workload {

// Names a cycle of waiting, or a send or a receive that nothing matches. Empty if all that the ranks wait for
// is compute or the network. `runs` are by rank.
std::string find_blockage(const Layout& layout, std::span<const RankState> runs);

}  // namespace weft::workload
