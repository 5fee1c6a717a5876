// Samples of the moments at which faults begin and end.
#pragma once

#include <span>

#include "sim/study/sampled/samples/sample_runner.h"
#include "sim/study/sampled/samples/sample_store.h"

namespace weft::study {

// The timetable of a sample whose faults have long been in force: the warm-up begins once routes have
// converged, and the timed iterations come after it.
struct SteadyStateTimes {
  Time warm_up;
  Time start;
};

SteadyStateTimes steady_state_times(const sim::Setup& setup);

// Samples each transition that has no sample yet, or only one in which the first operation came at quite
// another offset. Returns false if none needed a sample.
bool sample_transitions(const sim::Setup& setup, const Catalogue& catalogue,
                        std::span<const ObservedTransition> transitions, SampleRunner& runner,
                        SampleStore& store);

}  // namespace weft::study
