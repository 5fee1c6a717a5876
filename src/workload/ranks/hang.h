// Explains why a job hangs, by following which operation waits for which.
#pragma once

#include <span>
#include <string>

#include "workload/ranks/layout.h"
#include "workload/ranks/rank_state.h"

namespace weft::workload {

// Names a cycle of waiting, or a send or a receive that nothing matches. Empty if all that the ranks wait for
// is compute or the network. `runs` are by rank.
std::string diagnose_hang(const Layout& layout, std::span<const RankState> runs);

}  // namespace weft::workload
