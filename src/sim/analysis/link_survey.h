// One pass over every link of a network that has stopped.
#pragma once

#include <optional>
#include <vector>

#include "sim/analysis/readings.h"
#include "sim/result/result.h"

namespace weft::sim {

struct LinkSurvey {
  std::vector<LinkResult> links;  // only if they were asked for
  LinkSummary summary;
  std::optional<LinkResult> busiest_between_switches;
  std::optional<LinkResult> busiest_nic_link;
  // On the wire, by GPU.
  std::vector<Bytes> nic_sent;
  std::vector<Bytes> nic_received;
};

// Loads are shares of `run_time`.
LinkSurvey survey_links(const topology::Topology& topology, const PortReadings& readings, Time run_time,
                        bool list, unsigned threads);

}  // namespace weft::sim
