#include "sim/analysis/link_survey.h"

#include <algorithm>

#include "sim/engine/threads.h"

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
  const PortReading link = readings.at(node, port, cable.rate);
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

// What a run of nodes adds to the survey.
struct SurveyPart {
  void add_node(const topology::Topology& topology, const PortReadings& readings, NodeId node, Time run_time,
                bool list) {
    const std::uint32_t gpus = topology.gpus();
    const bool is_leaf = topology.level(node) == 1;
    const std::vector<topology::Cable> cables = topology.cables(node);
    Uplinks uplinks{node};
    for (PortIndex port = 0; port < cables.size(); ++port) {
      const topology::Cable& cable = cables[port];
      const LinkResult link = measure_link(cable, readings, node, port, run_time);
      keep_greatest(found.summary.busiest, link, &LinkResult::load);
      keep_greatest(found.summary.longest_queue, link, &LinkResult::peak_queue);
      keep_greatest(found.summary.most_paused, link, &LinkResult::paused);
      const bool at_nic = index_of(link.from) < gpus || index_of(link.to) < gpus;
      keep_greatest(at_nic ? found.busiest_nic_link : found.busiest_between_switches, link,
                    &LinkResult::load);
      if (list) found.links.push_back(link);
      if (!is_leaf || at_nic || topology.level(cable.peer) <= 1) continue;
      uplinks.capacity += cable.rate;
      uplinks.sum += link.wire_bytes;
      uplinks.most = std::max(uplinks.most, link.wire_bytes.real() / cable.rate.in_gbps());
    }
    if (uplinks.sum > Bytes()) leaves.push_back(uplinks);
  }

  LinkSurvey found;
  std::vector<Uplinks> leaves;
};

void add_nic(LinkSurvey& survey, const topology::Topology& topology, const PortReadings& readings,
             NodeId nic) {
  const std::vector<topology::Cable> cables = topology.cables(nic);
  for (PortIndex port = 0; port < cables.size(); ++port) {
    survey.nic_sent[index_of(nic)] += readings.sent(nic, port);
    survey.nic_received[index_of(nic)] += readings.sent(cables[port].peer, cables[port].peer_port);
  }
}

void add_part(LinkSurvey& survey, const LinkSurvey& part) {
  const auto keep = [](std::optional<LinkResult>& kept, const std::optional<LinkResult>& link, auto measure) {
    if (link) keep_greatest(kept, *link, measure);
  };
  keep(survey.summary.busiest, part.summary.busiest, &LinkResult::load);
  keep(survey.summary.longest_queue, part.summary.longest_queue, &LinkResult::peak_queue);
  keep(survey.summary.most_paused, part.summary.most_paused, &LinkResult::paused);
  keep(survey.busiest_nic_link, part.busiest_nic_link, &LinkResult::load);
  keep(survey.busiest_between_switches, part.busiest_between_switches, &LinkResult::load);
  survey.links.insert(survey.links.end(), part.links.begin(), part.links.end());
}

}  // namespace

LinkSurvey survey_links(const topology::Topology& topology, const PortReadings& readings, Time run_time,
                        bool list, unsigned threads) {
  LinkSurvey survey{.nic_sent = std::vector<Bytes>(topology.gpus()),
                    .nic_received = std::vector<Bytes>(topology.gpus())};
  std::vector<SurveyPart> parts(divide_up(topology.nodes(), engine::kBlockSize));
  engine::run_in_blocks(threads, topology.nodes(),
                        [&](std::uint32_t block, std::uint32_t first, std::uint32_t end) {
                          for (std::uint32_t node = first; node < end; ++node) {
                            parts[block].add_node(topology, readings, NodeId{node}, run_time, list);
                            if (topology.is_nic(NodeId{node}))
                              add_nic(survey, topology, readings, NodeId{node});
                          }
                        });
  if (list) survey.links.reserve(topology.links() * 2);
  std::vector<Uplinks> leaves;
  for (SurveyPart& part : parts) {
    add_part(survey, std::exchange(part.found, {}));
    leaves.insert(leaves.end(), part.leaves.begin(), part.leaves.end());
  }
  survey.summary.uplink_imbalance = imbalance_of(leaves);
  return survey;
}

}  // namespace weft::sim
