// Work that another tool recorded or generated, and how to replay it.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/units.h"
#include "workload/ranks/plan.h"

namespace weft::workload {

// The ranks of each group, by its name in a trace.
using GroupTable = std::map<std::string, std::vector<Rank>>;

struct Replay {
  double compute_scale = 1;               // multiplies every recorded compute time
  std::optional<double> gpu_tflops;       // for compute that is recorded as a number of operations
  Bytes eager_limit{65'535};              // a send of up to this size does not wait for its receive
  GroupTable groups;                      // these replace the trace's own
  std::vector<std::uint32_t> dimensions;  // of ASTRA-sim's logical topology; the first varies fastest
  std::uint32_t gpus_in_domain = 1;       // the cluster's, which is the first dimension if none is given

  Time scaled(Time recorded) const;
  // Throws an InputError unless the dimensions, if there are any, have this many ranks.
  void check_dimensions(std::uint32_t ranks) const;
};

class Trace : public std::enable_shared_from_this<Trace> {
 public:
  struct Fact {
    std::string label;
    std::string text;
  };

  // The parts of a Replay that only some traces have a use for.
  struct Uses {
    bool eager_limit = false;
    bool gpu_tflops = false;
    bool groups = false;
    bool dimensions = false;
  };

  Trace() = default;
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  virtual ~Trace() = default;

  // Empty if the trace leaves the job's size open.
  virtual std::optional<std::uint32_t> ranks() const = 0;
  // If the trace shows it.
  virtual std::optional<std::uint32_t> gpus_per_server() const { return std::nullopt; }
  virtual std::vector<Fact> summary() const = 0;
  virtual Uses uses() const { return {}; }
  // What a reader of the results must know.
  virtual std::vector<std::string> notes(const Replay& replay) const = 0;
  // Throws an InputError without a location if the trace cannot run with these settings.
  virtual std::shared_ptr<const Plan> plan(std::uint32_t gpus, const Replay& replay) const = 0;
};

// Counts operations by kind, for a summary.
class TrafficSummary {
 public:
  void add(std::string_view kind, Bytes size);
  // "2 all-reduce (3.1 MB), 14 send (1.8 MB)", or "none".
  std::string text() const;

 private:
  struct Tally {
    std::uint64_t count = 0;
    double bytes = 0;
  };
  std::map<std::string_view, Tally> tallies_;
};

}  // namespace weft::workload
