#include "sim/assembly/switch_chips.h"

#include <algorithm>
#include <array>

#include "network/topology/topology.h"

namespace weft::sim {
namespace {

struct InfinibandGeneration {
  Rate port_rate;
  std::int64_t ports = 0;

  Rate capacity() const { return port_rate * ports; }
};

// NVIDIA's QM8700 (HDR), QM9700 (NDR) and Q3400 (XDR). Slower NICs share out the same capacity.
constexpr auto kInfinibandGenerations = std::to_array<InfinibandGeneration>(
    {{Rate::gbps(200), 40}, {Rate::gbps(400), 64}, {Rate::gbps(800), 144}});

// Tomahawk 5 has 173 MB for 51.2 Tb/s.
constexpr Time kSharedBufferInTime = Time::ns(27'000);
// InfiniBand's buffers are not published. This is 256 kB for a port of 200 Gb/s.
constexpr Time kCreditsInTime = Time::ns(10'240);

// A topology file can ask more of a switch than the capacity that the settings assume.
Rate largest_switch(const Setup& setup) {
  Rate largest = *setup.scenario.fabric.switch_capacity;
  const topology::Topology& topology = *setup.topology;
  if (!setup.scenario.given_fabric) return largest;
  for (std::uint32_t node = topology.gpus(); node < topology.nodes(); ++node) {
    Rate sum;
    for (PortIndex port = 0; port < topology.ports(NodeId{node}); ++port)
      sum += topology.cable(NodeId{node}, port).rate;
    largest = std::max(largest, sum);
  }
  return largest;
}

// A link stays full only if its credits last until the first of them are back. They return in batches, and
// only for whole packets.
Time credits_in_time(const Setup& setup) {
  const topology::Topology& topology = *setup.topology;
  Time longest = kCreditsInTime;
  for (std::uint32_t node = topology.gpus(); node < topology.nodes(); ++node) {
    for (PortIndex port = 0; port < topology.ports(NodeId{node}); ++port) {
      const topology::Cable cable = topology.cable(NodeId{node}, port);
      const Time round_trip =
          cable.delay * 2 + topology.switch_delay(NodeId{node}) + topology.switch_delay(cable.peer);
      const Time of_one_class = round_trip.scaled(1.25) + cable.rate.time_for(setup.largest_packet * 4);
      longest = std::max(longest, of_one_class * std::ssize(setup.scenario.classes));
    }
  }
  return longest;
}

}  // namespace

std::vector<Rate> switch_capacities(const Scenario& scenario) {
  if (scenario.fabric.switch_capacity) return {*scenario.fabric.switch_capacity};
  if (!scenario.transport.infiniband) return {topology::kEthernetSwitch};
  const Rate nic_rate = std::min(scenario.cluster.nic_rate, kInfinibandGenerations.back().port_rate);
  std::vector<Rate> capacities;
  for (const InfinibandGeneration& generation : kInfinibandGenerations) {
    if (generation.port_rate >= nic_rate) capacities.push_back(generation.capacity());
  }
  return capacities;
}

Bytes usual_switch_buffer(const Setup& setup) {
  if (setup.scenario.switching.flow_control != fabric::FlowControl::kCredit)
    return largest_switch(setup).bytes_in(kSharedBufferInTime);
  return std::min(largest_switch(setup).bytes_in(credits_in_time(setup)), Bytes::gib(64));
}

}  // namespace weft::sim
