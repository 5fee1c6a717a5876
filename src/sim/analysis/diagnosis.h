// Says why a run did not finish: which transfer, waiting for what, behind which fault.
#pragma once

#include <span>
#include <string>

#include "network/fabric/ports/link.h"
#include "sim/host/nic.h"
#include "sim/result/result.h"
#include "sim/scenario/setup.h"

namespace weft::sim {

// `result` is complete but for its diagnosis.
std::string diagnose(const Result& result, const Setup& setup, std::span<const Unfinished> unfinished,
                     std::span<const fabric::FaultLosses> fault_losses, Time last_delivery);

}  // namespace weft::sim
