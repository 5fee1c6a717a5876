// What `weft perf` prints, as text and as JSON.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/text/value.h"
#include "device/perf/client.h"

namespace weft::cli {

struct PerfReport {
  std::string text;
  Value tree;
  std::optional<std::string> failure;
};

PerfReport describe_writes(const perf::WriteResult& result);
PerfReport describe_probes(const std::vector<perf::PathResult>& paths);

}  // namespace weft::cli
