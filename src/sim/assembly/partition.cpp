#include "sim/assembly/partition.h"

namespace weft::sim {
namespace {

constexpr std::uint32_t kUnnumbered = ~std::uint32_t{0};
constexpr std::uint32_t kLeastNeighbourhoodsEach = 4;

// Gives hosts and their leaves, of all planes and rails, one number. Returns how many there are.
std::uint32_t number_neighbourhoods(const topology::Topology& topology,
                                    std::span<const std::vector<GpuId>> groups,
                                    std::span<std::uint32_t> numbers) {
  const auto leaf = [&](GpuId gpu, PortIndex port) -> std::uint32_t& {
    return numbers[groups.size() + index_of(topology.cable(node_of(gpu), port).peer) - topology.gpus()];
  };
  std::uint32_t count = 0;
  for (std::size_t group = 0; group < groups.size(); ++group) {
    numbers[group] = leaf(groups[group].front(), 0);
    if (numbers[group] != kUnnumbered) continue;
    numbers[group] = count++;
    for (const GpuId gpu : groups[group]) {
      for (PortIndex port = 0; port < topology.ports(node_of(gpu)); ++port) {
        if (leaf(gpu, port) == kUnnumbered) leaf(gpu, port) = numbers[group];
      }
    }
  }
  return count;
}

}  // namespace

std::vector<engine::Place> partition(const topology::Topology& topology,
                                     std::span<const std::vector<GpuId>> groups,
                                     std::span<const RackMembers> racks, unsigned processes,
                                     unsigned threads) {
  std::vector<engine::Place> places(groups.size() + topology.switches());
  if (processes * threads == 1) return places;
  std::vector<std::uint32_t> numbers(places.size(), kUnnumbered);
  const std::uint32_t neighbourhoods = number_neighbourhoods(topology, groups, numbers);
  // All processes must agree on each unit's process, whatever threads they have.
  const bool enough_for_processes = neighbourhoods >= processes * kLeastNeighbourhoodsEach;
  const bool enough_for_threads = neighbourhoods >= processes * threads * kLeastNeighbourhoodsEach;
  for (std::uint32_t unit = 0; unit < places.size(); ++unit) {
    const std::uint32_t number = numbers[unit] == kUnnumbered ? unit : numbers[unit];
    places[unit] = {(enough_for_processes ? number : unit) % processes,
                    (enough_for_threads ? number : unit) / processes % threads};
  }
  for (std::uint32_t rack = 0; rack < racks.size(); ++rack) {
    for (const UnitId member : racks[rack])
      places[index_of(member)] = {rack % processes, rack / processes % threads};
  }
  return places;
}

}  // namespace weft::sim
