#include "sim/analysis/link_survey.h"

#include <algorithm>

namespace weft::sim {
namespace {

// A leaf that sends less than this share of what the busiest does may be sending only acknowledgements.
constexpr double kLeastLeafShare = 0.1;

struct Uplinks {
  NodeId leaf{};
  Bytes sum;
  Rate capacity;
  double most = 0;  // bytes for each Gb/s
};

// On a tie, the link that was kept first stays.
template <class Measure>
void keep_greatest(std::optional<LinkResult>& kept, const LinkResult& link, Measure LinkResult::* measure) {
  if (link.*measure > (kept ? *kept.*measure : Measure())) kept = link;
}

std::optional<Imbalance> imbalance_of(const std::vector<Uplinks>& leaves) {
  if (leaves.empty()) return std::nullopt;
  const Bytes least = std::ranges::max(leaves, {}, &Uplinks::sum).sum.scaled(kLeastLeafShare);
  Imbalance result{.worst = 0, .mean = 0};
  double counted = 0;
  for (const Uplinks& uplinks : leaves) {
    if (uplinks.sum < least) continue;
    const double imbalance = uplinks.most * uplinks.capacity.in_gbps() / uplinks.sum.real();
    if (imbalance > result.worst) result = {imbalance, result.mean, uplinks.leaf};
    result.mean += imbalance;
    ++counted;
  }
  result.mean /= counted;
  return result;
}

LinkResult measure_link(const topology::Cable& cable, const PortReadings& readings, NodeId node,
                        PortIndex port, Time run_time) {
  const PortReading& link = readings.at(node, port);
  const fabric::PortStats stats = link.stats;
  // The ports are read a moment after the run's end.
  const double load = link.busy == Time() ? 0 : ratio(link.busy, std::max(run_time, link.busy));
  return {node,
          cable.peer,
          port,
          cable.rate,
          link.sent,
          load,
          stats.peak_queue,
          std::min(stats.paused, run_time),
          stats.ecn_marks,
          stats.trims,
          stats.drops};
}

void add(LinkSurvey& survey, const topology::Topology& topology, const LinkResult& link) {
  keep_greatest(survey.summary.busiest, link, &LinkResult::load);
  keep_greatest(survey.summary.longest_queue, link, &LinkResult::peak_queue);
  keep_greatest(survey.summary.most_paused, link, &LinkResult::paused);
  if (topology.is_nic(link.from)) survey.nic_sent[index_of(link.from)] += link.wire_bytes;
  if (topology.is_nic(link.to)) survey.nic_received[index_of(link.to)] += link.wire_bytes;
  const bool at_nic = topology.is_nic(link.from) || topology.is_nic(link.to);
  keep_greatest(at_nic ? survey.busiest_nic_link : survey.busiest_between_switches, link, &LinkResult::load);
}

}  // namespace

LinkSurvey survey_links(const topology::Topology& topology, const PortReadings& readings, Time run_time,
                        bool list) {
  LinkSurvey survey{.nic_sent = std::vector<Bytes>(topology.gpus()),
                    .nic_received = std::vector<Bytes>(topology.gpus())};
  std::vector<Uplinks> leaves;
  for (std::uint32_t number = 0; number < topology.nodes(); ++number) {
    const NodeId node{number};
    const bool is_leaf = topology.level(node) == 1;
    Uplinks uplinks{node};
    for (PortIndex port = 0, ports = topology.ports(node); port < ports; ++port) {
      const topology::Cable cable = topology.cable(node, port);
      const LinkResult link = measure_link(cable, readings, node, port, run_time);
      add(survey, topology, link);
      if (list) survey.links.push_back(link);
      if (!is_leaf || topology.level(cable.peer) <= 1) continue;
      uplinks.capacity += cable.rate;
      uplinks.sum += link.wire_bytes;
      uplinks.most = std::max(uplinks.most, link.wire_bytes.real() / cable.rate.in_gbps());
    }
    if (uplinks.sum > Bytes()) leaves.push_back(uplinks);
  }
  survey.summary.uplink_imbalance = imbalance_of(leaves);
  return survey;
}

}  // namespace weft::sim
