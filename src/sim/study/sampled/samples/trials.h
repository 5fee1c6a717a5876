// Runs exchanges packet by packet, on the whole fabric and on the jobs' own connections.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "sim/run/run.h"
#include "sim/study/sampled/samples/fault_list.h"
#include "sim/study/sampled/samples/measurement.h"
#include "workload/library/schedule.h"
#include "workload/ranks/drill.h"

namespace weft::study {

struct SamplingInterrupted : std::exception {};

struct Trial {
  ExchangeId subject{};
  std::vector<ExchangeId> company;  // they run again and again for as long as the subject does
  Extent extent;
  Time start;
  Time gap;
  std::uint32_t laps_to_learn =
      0;  // the smallest possible, as its warm-up; otherwise that is one of the first extent
};

struct TrialResult {
  Reading reading;
  std::uint64_t timeouts = 0;     // in its whole run
  std::optional<Time> failed_at;  // when the first of the subject's connections gave up
};

// The faults of a run, on its own clock.
struct Circumstances {
  std::vector<Outage> outages;
  std::optional<Time> warm_up_at;
};

class Trials {
 public:
  Trials(const sim::Setup& setup, const Catalogue& catalogue, FaultList& faults, sim::RunOptions options);

  // The first extent that is worth running, and the one that is about twice `last`.
  Extent first_extent(ExchangeId id) const;
  Extent next_extent(ExchangeId id, const Extent& last) const;
  std::uint32_t laps_to_learn(ExchangeId id) const;
  // In payload between NICs.
  Bytes effort(const Trial& trial) const;

  // Trials that share no part of the fabric go into one run. Throws SamplingInterrupted.
  std::vector<TrialResult> run(std::span<const Trial> trials, const Circumstances& circumstances);

  const Counters& counters() const { return counters_; }
  std::uint64_t runs() const { return runs_; }

 private:
  class Pack;

  workload::Abridged abridged(ExchangeId id, SiteId site, double share) const;
  workload::Collective smallest(ExchangeId id, SiteId site) const;
  double actual_share(ExchangeId id, double share) const;
  Extent extent_of_company(ExchangeId id, const Trial& trial) const;

  const sim::Setup& setup_;
  const Catalogue& catalogue_;
  FaultList& faults_;
  sim::RunOptions options_;
  // By job. They are copies, as they learn of the shortened messages.
  std::vector<std::optional<workload::Layout>> layouts_;
  Counters counters_;
  std::uint64_t runs_ = 0;
  Bytes effort_spent_;
};

}  // namespace weft::study
