#include "workload/training/routing.h"

#include <algorithm>
#include <cmath>

namespace weft::workload {

std::vector<double> expert_popularity(const Model& model, double skew, Random& random) {
  std::vector<double> shares(model.experts);
  std::vector<double> weight_from(model.experts + 1);
  for (std::uint32_t expert = model.experts; expert-- > 0;) {
    shares[expert] = std::pow(expert + 1, -skew);
    weight_from[expert] = weight_from[expert + 1] + shares[expert];
  }
  double left = 1;
  for (std::uint32_t expert = 0; expert < model.experts; ++expert) {
    shares[expert] = std::min(left * shares[expert] / weight_from[expert], 1.0 / model.top_k);
    left = std::max(left - shares[expert], 0.0);
  }
  random.shuffle(shares);
  return shares;
}

Shares shares_of(const std::vector<double>& popularity, std::uint32_t members) {
  Shares shares{{0}};
  double sum = 0;
  for (std::size_t expert = 0; expert < popularity.size(); ++expert) {
    sum = std::min(sum + popularity[expert], 1.0);
    if ((expert + 1) % (popularity.size() / members) == 0) shares.bounds.push_back(sum);
  }
  shares.bounds.back() = 1;
  return shares;
}

}  // namespace weft::workload
