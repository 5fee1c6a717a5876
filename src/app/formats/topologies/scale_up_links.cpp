#include "app/formats/topologies/scale_up_links.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "app/formats/text/input_limits.h"
#include "core/containers/disjoint_sets.h"
#include "core/text/quantity_text.h"

namespace weft::formats {
namespace {

using topology::LinkList;

// For each GPU, the lowest one that the links join it to.
std::vector<std::uint32_t> first_of_domains(std::span<const LinkList::Link> links, std::uint32_t gpus) {
  std::uint32_t nodes = gpus;
  for (const LinkList::Link& link : links) nodes = std::max(nodes, index_of(std::max(link.a, link.b)) + 1);
  DisjointSets sets(nodes);
  for (const LinkList::Link& link : links) sets.join(index_of(link.a), index_of(link.b));
  std::vector<std::uint32_t> first(gpus);
  for (std::uint32_t gpu = 0; gpu < gpus; ++gpu) first[gpu] = sets.lowest_with(gpu);
  return first;
}

std::uint32_t domain_size(std::span<const LinkList::Link> links, std::uint32_t gpus, const Location& where) {
  const std::vector<std::uint32_t> first = first_of_domains(links, gpus);
  const auto size = static_cast<std::uint32_t>(std::ranges::count(first, 0U));
  for (std::uint32_t gpu = 0; gpu < gpus; ++gpu) {
    const std::uint32_t expected = gpu - gpu % size;
    if (first[gpu] == expected) continue;
    throw InputError(where,
                     fmt::format("the links among GPUs and NVSwitches must join equal runs of consecutive "
                                 "GPUs, but GPU 0 is one of {} and GPU {} is {} to GPU {}",
                                 size, gpu, expected == gpu ? "joined" : "not joined",
                                 expected == gpu ? first[gpu] : expected));
  }
  return size;
}

}  // namespace

std::optional<LinkList::ScaleUp> scale_up_network(std::span<const LinkList::Link> links, std::uint32_t gpus,
                                                  const Location& where, Warnings& warnings) {
  LinkList::ScaleUp network{.gpus = domain_size(links, gpus, where)};
  if (network.gpus == 1) return std::nullopt;
  std::vector<Rate> rates(gpus);
  for (const LinkList::Link& link : links) {
    std::int64_t gpu_ends = 0;
    for (const NodeId end : {link.a, link.b}) {
      if (index_of(end) >= gpus) continue;
      rates[index_of(end)] = std::min(rates[index_of(end)] + link.rate, kMaxRate);
      ++gpu_ends;
    }
    // The way through an NVSwitch is two links.
    if (gpu_ends > 0) network.latency = std::max(network.latency, link.delay * (3 - gpu_ends));
  }
  std::erase(rates, Rate());  // a last GPU may be alone
  const auto [slowest, fastest] = std::ranges::minmax_element(rates, std::less());
  network.rate = *slowest;
  if (*slowest != *fastest) {
    warn(warnings, where,
         fmt::format("the GPUs have scale-up links of {0} to {1}, but the cluster has one rate: all get {0}",
                     to_text(*slowest), to_text(*fastest)));
  }
  if (std::ranges::any_of(links, [](const LinkList::Link& link) { return link.loss > 0; })) {
    warn(warnings, where, "the error rates of scale-up links are ignored, as those carry no packets");
  }
  return network;
}

}  // namespace weft::formats
