// Takes samples: runs a few operations packet by packet on the jobs' own connections, and again at fair
// rates. The rest of the fabric is idle, and so costs nothing.
#pragma once

#include <optional>
#include <vector>

#include "sim/flow/composer/sites.h"
#include "sim/run/run.h"

namespace weft::study {

// Scale-up bytes are cheap to simulate, as that network moves whole pieces and not packets.
inline constexpr std::int64_t kScaleUpBytesPerNicByte = 32;

struct Sample {
  // An operation, or a part of it, that is repeated.
  struct Entry {
    flow::Site site;
    double share = 1;
    std::uint32_t iterations = 1;
  };

  std::vector<Entry> entries;  // the measured ones first, and then their rivals
  std::size_t measured = 0;
  std::vector<fabric::FaultSpec> faults;
  Time start;
  Time gap;
  // Untimed iterations of the smallest size that come before the start, from which NICs learn of dead paths.
  std::uint32_t learning_iterations = 0;

  // Of the first operation, in whole ones.
  double amount() const { return entries.front().share * entries.front().iterations; }
  // The cost of simulating it, as a payload between NICs.
  Bytes effort() const;
};

// `amount` is in whole operations: a share of one, or a number of them.
Sample::Entry entry_for(flow::Sites& sites, const flow::Site& whole, double amount);

struct SampleTimes {
  std::vector<Time>
      by_entry;  // of those measured, without the gaps; Time::never() for one that did not finish
  Time chance;   // the standard deviation that lost packets give them
};

SampleTimes at_fair_rates(flow::Sites& sites, const Sample& sample);

class SampleRunner {
 public:
  // The setup must outlive this object.
  SampleRunner(const sim::Setup& setup, sim::RunOptions options)
      : setup_(setup), options_(std::move(options)) {}

  struct Outcome {
    std::vector<Time> times;                        // as in SampleTimes
    std::vector<fabric::FaultLosses> fault_losses;  // by fault of the sample
  };
  // Throws flow::Interrupted.
  Outcome run(const Sample& sample);

  const Counters& counters() const { return counters_; }
  std::uint64_t runs() const { return runs_; }

 private:
  const sim::Setup& setup_;
  sim::RunOptions options_;
  Counters counters_;
  std::uint64_t runs_ = 0;
  Bytes effort_spent_;
};

}  // namespace weft::study
