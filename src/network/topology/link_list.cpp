#include "network/topology/link_list.h"

#include <algorithm>
#include <functional>

namespace weft::topology {

std::optional<NodeId> LinkList::node_numbered(std::uint32_t number) const {
  std::uint32_t first = 0;
  for (const std::vector<std::uint32_t>* numbers : {&gpu_numbers, &switch_numbers}) {
    const auto found = std::ranges::lower_bound(*numbers, number);
    if (found != numbers->end() && *found == number) {
      return NodeId{first + static_cast<std::uint32_t>(found - numbers->begin())};
    }
    first = gpus();
  }
  return std::nullopt;
}

LinkList::Nics LinkList::nics() const {
  std::vector<std::uint32_t> ports(gpus());
  std::vector<Rate> rates(gpus());
  for (const Link& link : links) {
    const std::uint32_t node = index_of(std::min(link.a, link.b));
    if (node >= gpus()) continue;
    ++ports[node];
    rates[node] += link.rate;
  }
  const auto [slowest, fastest] = std::ranges::minmax(rates, std::less());
  return {std::ranges::max(ports), slowest, fastest};
}

}  // namespace weft::topology
