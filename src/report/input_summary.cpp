#include "report/input_summary.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/quantity_text.h"
#include "core/text.h"
#include "report/summary.h"

namespace weft::report {

std::vector<Row> describe(const topology::ClosShape& shape) {
  std::vector<Row> rows{{"GPUs", grouped(shape.gpus)}};
  std::uint64_t pods = shape.gpus;
  std::uint64_t switches_in_pod = 1;
  for (std::size_t i = 0; i < shape.tiers.size(); ++i) {
    const topology::ClosTier& tier = shape.tiers[i];
    pods = divide_up<std::uint64_t>(pods, tier.children);
    switches_in_pod *= tier.width;
    const std::uint32_t up =
        i + 1 < shape.tiers.size() ? shape.tiers[i + 1].width * shape.tiers[i + 1].bundle : 0;
    rows.push_back({fmt::format("Tier {}", i),
                    fmt::format("{} with {} down and {} up; the links below are {} and {} long",
                                counted(pods * switches_in_pod * shape.planes, "switch", "switches"),
                                counted(std::uint64_t{tier.children} * tier.bundle, "port"), up,
                                to_text(tier.link_rate), to_text(tier.link_delay))});
  }
  return rows;
}

std::vector<Row> describe(const workload::FlowSet& set, std::size_t failed_links) {
  Bytes payload;
  std::uint32_t gpus_named = 0;
  for (const workload::Flow& flow : set.flows) {
    payload += flow.size;
    gpus_named = std::max({gpus_named, index_of(flow.source) + 1, index_of(flow.destination) + 1});
  }
  return {{"GPUs", grouped(set.gpus.value_or(gpus_named))},
          {"Flows", grouped(set.flows.size())},
          {"Payload", readable(payload)},
          {"Triggers", grouped(set.triggers.size())},
          {"Failed links", grouped(failed_links)}};
}

std::vector<Row> describe(const sim::Setup& setup) {
  const sim::Estimate estimate = sim::estimate(setup);
  std::vector<Row> rows{
      {"Design", setup.scenario.design},
      {"Fabric", describe(sim::summarize_fabric(setup))},
      {"Work", fmt::format("{}, {}, {} in {}", counted(setup.scenario.jobs.size(), "job"),
                           counted(estimate.flows, "flow"), readable(estimate.payload),
                           counted(estimate.data_packets, "data packet"))},
      {"Faults", grouped(setup.scenario.faults.size())},
      {"Simulated time", fmt::format("at least {}", readable(estimate.ideal))},
      {"Estimate", fmt::format("about {} on one core, and {} of memory",
                               readable_seconds(estimate.cpu_seconds), readable(estimate.memory))}};
  for (const std::string& note : setup.notes) rows.push_back({"Note", note});
  return rows;
}

}  // namespace weft::report
