// Where a layer's tokens go among its experts.
#pragma once

#include <cstdint>
#include <vector>

#include "core/random.h"
#include "workload/library/collective.h"
#include "workload/training/model.h"

namespace weft::workload {

// Each expert's share of all choices. The i-th most popular has weight 1 / i^skew, except that none gets more
// than 1 / top_k, as a token picks an expert once. `random` decides which expert is which.
std::vector<double> expert_popularity(const Model& model, double skew, Random& random);

// Each member's share of the tokens, where `members` GPUs hold equally many consecutive experts.
Shares shares_of(const std::vector<double>& popularity, std::uint32_t members);

}  // namespace weft::workload
