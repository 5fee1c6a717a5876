#include "sim/analysis/flow_tails.h"

#include <algorithm>
#include <vector>

#include "network/topology/topology.h"
#include "workload/jobs/workload.h"

namespace weft::sim {
namespace {

// As in the HPCC paper, each group has a twentieth of the flows. Fewer than 20 would have no tail.
constexpr std::size_t kMostSizeGroups = 20;
constexpr std::size_t kLeastFlowsInGroup = 20;
// With its headers.
constexpr Bytes kSmallestPacket(128);

// The least that so many thousandths of the values do not exceed.
template <class T>
T per_mille(const std::vector<T>& sorted, std::size_t thousandths) {
  return sorted[divide_up<std::size_t>(sorted.size() * thousandths, 1000) - 1];
}

std::optional<Percentiles> request_latency(std::span<const FlowResult> flows, std::size_t in_request) {
  std::vector<Time> times;
  for (; !flows.empty(); flows = flows.subspan(in_request)) {
    const auto parts = flows.first(in_request);
    // Without the requests that never arrived, the tail would look shorter than it is.
    if (!std::ranges::all_of(parts, [](const FlowResult& flow) { return flow.received.has_value(); }))
      return std::nullopt;
    times.push_back(*std::ranges::max_element(parts, {}, &FlowResult::received)->received -
                    *parts.front().start);
  }
  if (times.empty()) return std::nullopt;
  std::ranges::sort(times);
  return Percentiles{per_mille(times, 500), per_mille(times, 990), per_mille(times, 999), times.back()};
}

struct Slowdown {
  Bytes size;
  double factor = 0;
};

// Against the payload at the slower NIC's rate, and the round trip of a small packet on the flow's own path.
std::vector<Slowdown> slowdowns_of(std::span<const FlowResult> flows, const topology::Topology& topology) {
  std::vector<const FlowResult*> finished;
  for (const FlowResult& flow : flows) {
    if (flow.end) finished.push_back(&flow);
  }
  // The path finder is quickest sender by sender.
  std::ranges::stable_sort(finished, {}, &FlowResult::source);
  const topology::PathFinder path_between = topology.path_finder();
  std::vector<Slowdown> slowdowns;
  slowdowns.reserve(finished.size());
  for (const FlowResult* flow : finished) {
    const Time round_trip = topology::round_trip_over(path_between(flow->source, flow->destination),
                                                      kSmallestPacket, kSmallestPacket);
    slowdowns.push_back({flow->size, ratio(*flow->end - *flow->start, flow->ideal + round_trip)});
  }
  return slowdowns;
}

std::vector<SizeGroup> group_by_size(std::vector<Slowdown> slowdowns) {
  std::ranges::sort(slowdowns, {}, &Slowdown::size);
  const std::size_t each = std::max(divide_up(slowdowns.size(), kMostSizeGroups), kLeastFlowsInGroup);
  std::vector<SizeGroup> groups;
  for (auto next = slowdowns.begin(); next != slowdowns.end();) {
    const auto left = static_cast<std::size_t>(slowdowns.end() - next);
    const Bytes largest =
        next[static_cast<std::ptrdiff_t>(left < each + kLeastFlowsInGroup ? left : each) - 1].size;
    std::vector<double> factors;
    for (; next != slowdowns.end() && next->size <= largest; ++next) factors.push_back(next->factor);
    std::ranges::sort(factors);
    groups.push_back(
        {largest, factors.size(), per_mille(factors, 500), per_mille(factors, 950), per_mille(factors, 990)});
  }
  return groups;
}

}  // namespace

void add_flow_tails(JobResult& job, const Setup& setup, JobId id, std::span<const FlowResult> flows) {
  if (const auto* work = std::get_if<workload::KvCacheWork>(&setup.scenario.jobs[index_of(id)].work))
    job.request_latency = request_latency(flows, work->tp);
  // In a job of ranks a flow is all that one connection carries, with the pauses between.
  if (setup.workload->job(id).layout() != nullptr) return;
  if (std::ranges::any_of(flows, [&](const FlowResult& flow) { return flow.size != flows.front().size; }))
    job.slowdown_by_size = group_by_size(slowdowns_of(flows, *setup.topology));
}

}  // namespace weft::sim
