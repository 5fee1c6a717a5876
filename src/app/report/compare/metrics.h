// The figures of a comparison. The table, the CSV, the JSON, the curves and --rank-by all come from this
// list.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/text/value.h"

namespace weft::report {

struct Metric {
  enum class Scope : std::uint8_t { kJob, kRun, kFabric };

  std::string_view name;  // for --rank-by
  std::string_view key;   // in JSON and CSV
  std::string_view heading;
  std::string_view noun;  // in a sentence
  Scope scope{};
  bool more_is_better = false;
  // From the JSON of a job, of a run or of a plan's fabric.
  std::optional<double> (*read)(const Value&) = nullptr;
  std::string (*show)(double) = nullptr;
  // For a metric of jobs: its value for the whole run, if that is not the worst job's.
  std::optional<double> (*read_run)(const Value&) = nullptr;

  // Whether it is as uncertain as the time of a sampled job.
  bool follows_time() const;
  // Whether it is a share close to 1, so that designs differ in what it lacks.
  bool is_judged_by_shortfall() const;
};

std::span<const Metric> metrics();

// Null if there is none of that name or key.
const Metric* find_metric(std::string_view name);

// A metric, of one job or of the whole.
struct Figure {
  const Metric* metric = &metrics().front();
  std::optional<std::size_t> job;

  std::optional<double> of(const Value& run, const Value& fabric) const;
};

}  // namespace weft::report
