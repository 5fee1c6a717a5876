// Puts the jobs' whole runs together from what the samples have shown, along their scripts' dependencies.
#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <vector>

#include "sim/study/sampled/composer/job_course.h"
#include "sim/study/sampled/composer/traffic.h"

namespace weft::study {

// What is to be composed.
struct Assignment {
  struct Job {
    Time start;
    std::int64_t steps = 0;
  };

  std::vector<Job> jobs;
  std::vector<Outage> outages;  // in order of fault
  std::optional<Time> time_limit;
  bool ends_at_failure = false;  // rather than restart the job
  bool at_worst = false;
};

// How much of a phase there was.
struct Presence {
  double weight = 0;  // the largest share of a step for which it ran
  Time total;         // no less than it ran for in all
};

struct Composition {
  struct Job {
    JobCourse course;
    std::optional<Time> end;
    std::optional<Time> failed_at;  // without a restart
    std::int64_t steps_walked = 0;  // the others were stretched from these
    std::optional<ExchangeId> waits_for;
  };

  std::vector<Job> jobs;
  Time end;
  bool met_time_limit = false;
  sim::Timeline timeline;
  std::map<PhaseId, Presence> phases;
  std::vector<Encounter> encounters;
};

// Adds the phases that it meets to the evidence, without samples. Throws SamplingInterrupted.
Composition compose(const sim::Setup& setup, const Catalogue& catalogue, const FaultList& faults,
                    Evidence& evidence, const Assignment& assignment, const std::atomic<bool>* interrupt);

}  // namespace weft::study
