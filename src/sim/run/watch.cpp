#include "sim/run/watch.h"

#include <fmt/core.h>

#include "core/text/number_text.h"
#include "core/text/text.h"
#include "sim/run/tap_place.h"
#include "workload/jobs/workload.h"

namespace weft::sim {
namespace {

using topology::Topology;

std::optional<GpuId> find_gpu(const Topology& topology, std::string_view name) {
  const auto number = to_number<std::uint32_t>(name);
  const std::optional<NodeId> node = number ? NodeId{*number} : topology.find(name);
  if (!node || !topology.is_nic(*node)) return std::nullopt;
  return GpuId{index_of(*node)};
}

GpuId expect_gpu(const Topology& topology, std::string_view name) {
  if (const std::optional<GpuId> gpu = find_gpu(topology, name)) return *gpu;
  throw InputError(fmt::format("a flow joins two GPUs, which run from 0 to {}, and {} is none of them",
                               topology.gpus() - 1, in_quotes(name)));
}

Watch watch_flow(const Setup& setup, GpuId source, GpuId destination) {
  const Topology& topology = *setup.topology;
  const auto name = [&](GpuId gpu) { return topology.name(node_of(gpu)); };
  Watch watch{.name = name(source) + ':' + name(destination),
              .node = node_of(source),
              .rate = topology.nic_rate(source)};
  std::string hint = fmt::format("{} sends nothing through its NIC", name(source));
  const std::vector<workload::Connection>& connections = setup.workload->connections();
  for (std::uint32_t index = 0; index < connections.size(); ++index) {
    const workload::Connection& each = connections[index];
    if (each.source != source || each.scale_up) continue;
    if (each.destination == destination) watch.connections.push_back(ConnectionId{index});
    if (each.source_slot == 0)
      hint = fmt::format("its first flow is {}:{}", name(source), name(each.destination));
  }
  if (!watch.connections.empty()) return watch;
  throw InputError(
      fmt::format("no job sends from the NIC {} to {}; {}", name(source), name(destination), hint));
}

Watch watch_link(const Topology& topology, std::string_view text) {
  const Tap ends = find_tap(topology, text);
  const std::string from = topology.name(ends.node);
  if (!ends.neighbour) {
    throw InputError(fmt::format("expected a link, as in {},{}, or a flow, as in h0:h9", from,
                                 topology.name(topology.cable(ends.node, 0).peer)));
  }
  Watch watch{.name = from + "->" + topology.name(*ends.neighbour), .node = ends.node};
  watch.ports = topology.ports_between(ends.node, *ends.neighbour);
  for (const PortIndex port : watch.ports) watch.rate += topology.cable(ends.node, port).rate;
  return watch;
}

}  // namespace

Watch find_watch(const Setup& setup, std::string_view text) {
  const Topology& topology = *setup.topology;
  const std::size_t arrow = text.find("->");
  const bool has_arrow = arrow != std::string_view::npos;
  const std::size_t separator = has_arrow ? arrow : text.find(':');
  if (separator == std::string_view::npos) return watch_link(topology, text);
  const std::string_view from = trim(text.substr(0, separator));
  const std::string_view to = trim(text.substr(separator + (has_arrow ? 2 : 1)));
  if (has_arrow && !(find_gpu(topology, from) && find_gpu(topology, to)))
    return watch_link(topology, fmt::format("{},{}", from, to));
  const GpuId source = expect_gpu(topology, from);
  return watch_flow(setup, source, expect_gpu(topology, to));
}

}  // namespace weft::sim
