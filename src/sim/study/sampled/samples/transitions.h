// Samples of the moments at which faults begin and end.
#pragma once

#include <span>

#include "sim/study/sampled/composer/traffic.h"
#include "sim/study/sampled/samples/trials.h"

namespace weft::study {

// A run's clock for faults that have been in force for long: when routes have settled and the transport warms
// up, and when the timed laps begin.
struct LongAfter {
  Time warm_up;
  Time start;
};

LongAfter long_after_faults(const sim::Setup& setup);

// Samples those that have no sample, or one in which the family came at quite another time. False if there
// are none.
bool sample_transitions(const sim::Setup& setup, const Catalogue& catalogue,
                        std::span<const Encounter> encounters, Trials& trials, Evidence& evidence);

}  // namespace weft::study
