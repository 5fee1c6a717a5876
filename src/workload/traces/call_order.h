// A trace's graph leaves open the order of a group's collectives, but a library runs them in one order on
// every member. This finds the order in which they become ready.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "workload/ranks/plan.h"

namespace weft::workload {

// A group's collectives in the order of running, each as its number in the members' lists.
using CallOrder = std::vector<std::uint32_t>;

// By group. `operations` are by rank. The order comes from a rehearsal on a nominal network, so it is the
// same for every design, as that of a real program is. Collectives that never become ready are left out.
std::vector<CallOrder> order_of_readiness(std::span<const std::vector<Operation>> operations,
                                          const std::vector<std::vector<Rank>>& groups);

// Makes a rank's calls on each group change places, so that they stand in that order.
void put_calls_in_order(std::vector<Operation>& operations, std::span<const CallOrder> orders);

}  // namespace weft::workload
