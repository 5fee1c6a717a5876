// Decides what to sample. It composes the jobs, samples the phases and transitions that they met, and
// composes them again, until longer samples would change little or the budget is spent.
#pragma once

#include <map>

#include "sim/study/sampled/composer/composition.h"
#include "sim/study/sampled/samples/trials.h"

namespace weft::study {

class Sampler {
 public:
  // The setup's workload is one step of each job, and must outlive it.
  Sampler(const sim::Setup& setup, const sim::RunOptions& options);

  // These three throw SamplingInterrupted.
  Composition answer(const Assignment& assignment);
  // From the samples that there are.
  Composition compose(const Assignment& assignment);
  // With every time as long as its uncertainty allows, and no time limit.
  Composition compose_at_worst(Assignment assignment);

  // A longer sample of the phase could still change a step's time noticeably.
  bool is_unsettled(PhaseId phase, const Presence& presence) const;

  const Catalogue& catalogue() const { return catalogue_; }
  FaultList& faults() { return faults_; }
  const Evidence& evidence() const { return evidence_; }
  const Trials& trials() const { return trials_; }

 private:
  struct Order {
    PhaseId phase{};
    Trial trial;
    Bytes effort;
    double gain = 0;  // in certainty of a step's time, for each byte of effort
  };

  // Null unless the phase has faults, and has been sampled without them.
  const Measurement* healthy_twin(PhaseId phase) const;
  Order order_for(PhaseId phase, double weight) const;
  bool is_sure(Assignment assignment, const Composition& composition);
  bool sample_new_exchanges(const Composition& composition);
  bool is_worth_more(PhaseId phase, const Presence& presence) const;
  bool lengthen_samples(const Composition& composition, double share_of_budget);
  void carry_out(const std::vector<Order>& orders);

  const sim::Setup& setup_;
  const std::atomic<bool>* interrupt_;
  Catalogue catalogue_;
  FaultList faults_;
  Evidence evidence_;
  Trials trials_;
  std::map<Conditions, Bytes> spent_;  // each has a budget of its own
};

}  // namespace weft::study
