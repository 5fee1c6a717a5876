// Small fabrics of no particular shape.
#pragma once

#include <numeric>

#include "core/random.h"
#include "network/topology/link_list.h"

namespace weft::test {

// The file's numbers are the nodes' own.
inline topology::LinkList unlinked_nodes(std::uint32_t gpus, std::uint32_t switches) {
  topology::LinkList list{.gpu_numbers = std::vector<std::uint32_t>(gpus),
                          .switch_numbers = std::vector<std::uint32_t>(switches)};
  std::iota(list.gpu_numbers.begin(), list.gpu_numbers.end(), 0U);
  std::iota(list.switch_numbers.begin(), list.switch_numbers.end(), gpus);
  return list;
}

// With parallel links, mixed rates and delays, NICs of one to three ports and, often, several islands. GPUs 0
// and 1 always have a route.
inline topology::LinkList random_graph(Random& random) {
  const std::uint32_t gpus = 3 + random.below(5);
  const std::uint32_t switches = 3 + random.below(6);
  topology::LinkList list = unlinked_nodes(gpus, switches);
  const auto link = [&](std::uint32_t a, std::uint32_t b) {
    if (a == b) return;
    list.links.push_back(
        {NodeId{a}, NodeId{b}, Rate::gbps(50 << random.below(4)), Time::ns(100 + random.below(2000))});
  };
  const auto any_switch = [&] { return gpus + random.below(switches); };
  link(gpus, 0);
  link(gpus, 1);
  for (std::uint32_t gpu = 0; gpu < gpus; ++gpu) {
    for (std::uint32_t ports = random.below(3) + (gpu < 2 ? 0 : 1); ports > 0; --ports)
      link(gpu, any_switch());
  }
  for (std::uint32_t left = random.below(2 * switches); left > 0; --left) {
    const std::uint32_t from = any_switch();
    link(from, any_switch());
  }
  random.shuffle(list.links);
  return list;
}

}  // namespace weft::test
