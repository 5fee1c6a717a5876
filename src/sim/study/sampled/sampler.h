// Decides what to sample. It composes the jobs at fair rates, samples the phases that were contended and the
// onsets of faults, and composes them again with what the packets showed. At flow fidelity it takes no
// samples.
#pragma once

#include <map>
#include <set>

#include "sim/flow/composer/composition.h"
#include "sim/study/sampled/sample_runner.h"

namespace weft::study {

struct SamplesTooCostly : std::exception {};

class Sampler {
 public:
  // The setup's workload must be one step of each job, and must outlive this object.
  Sampler(const sim::Setup& setup, const sim::RunOptions& options);

  // Takes the samples that the request needs, and composes it. This and the next throw flow::Interrupted.
  flow::Composition answer(const flow::Request& request);
  // Composes with the samples that have been taken so far.
  flow::Composition compose(const flow::Request& request);

  // True if a longer sample of the phase could still change a step's time noticeably.
  bool is_unsettled(const flow::Phase& phase, const flow::PhaseUse& use) const;

  // From then on answer() throws SamplesTooCostly, in place of taking samples that would come to more.
  void limit_effort(std::optional<Bytes> payload) { most_effort_ = payload; }

  flow::Sites& sites() { return sites_; }
  const SampleRunner& runner() const { return runner_; }
  // What the setup's own faults did, summed over the samples.
  const std::vector<fabric::FaultLosses>& fault_losses() const { return fault_losses_; }

 private:
  // The samples of one phase so far.
  struct Series {
    double amount = 0;  // that the next one is to run
    double change = 0;  // of the mean factor, at the last doubling
    bool is_exhausted = false;
  };

  // How often a phase's operation is worth repeating in a sample, and how often it comes in the job.
  struct Repeats {
    double most = 0;
    Time period;
  };

  Repeats repeats_of(const flow::Phase& phase, const flow::Request& request,
                     const flow::Composition& composition) const;
  double first_amount(const flow::PhaseUse& use) const;
  double uncertainty_of(const flow::Phase& phase, const flow::PhaseUse& use) const;
  Time time_to_settle(const flow::PhaseUse& use) const;
  Sample plan(const flow::PhaseUse& use, double amount, const flow::Request& request, Time period);
  bool sample_phases(const flow::Request& request, const flow::Composition& composition);
  bool can_afford(const Sample& sample, const flow::Phase& phase, const flow::PhaseUse& use);
  bool lengthen(const flow::Phase& phase, const flow::Request& request, const flow::Composition& composition);
  bool sample_onsets(const flow::Request& request, const flow::Composition& composition);
  void check_effort(Bytes more) const;
  std::vector<Time> run(const Sample& sample, const flow::Request& request,
                        std::span<const fabric::FaultIndex> faults);

  const sim::Setup& setup_;
  const std::atomic<bool>* interrupt_;
  flow::Sites sites_;
  flow::Corrections corrections_;
  SampleRunner runner_;
  std::map<flow::Phase, Series> series_;
  std::set<flow::Onset> onsets_;
  std::map<std::uint64_t, Bytes> spent_;  // each set of faults has a budget of its own
  Bytes spent_in_all_;
  std::optional<Bytes> most_effort_;
  std::vector<fabric::FaultLosses> fault_losses_;
};

}  // namespace weft::study
