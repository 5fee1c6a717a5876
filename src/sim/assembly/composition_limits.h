// What a scenario must be like for its jobs to be composed, at flow or sampled fidelity or for [operations].
#pragma once

#include "sim/scenario/setup.h"

namespace weft::sim {

// Both throw a SettingError that says what stands in the way. The second needs the setup's faults.
void check_jobs_for_composing(const Setup& setup);
void check_faults_for_composing(const Setup& setup);

// It comes so often that a composition takes it as a steady loss of packets.
bool is_quick_flap(const fabric::FaultSpec& fault, const Setup& setup);

}  // namespace weft::sim
