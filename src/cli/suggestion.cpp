#include "cli/suggestion.h"

#include <fmt/core.h>

#include "cli/messages.h"
#include "report/text_table.h"
#include "sim/estimate.h"
#include "sim/sampling_checks.h"

namespace weft::cli {

void suggest_sampling(const sim::Setup& setup) {
  constexpr double kLongRunSeconds = 600;
  if (setup.scenario.fidelity != sim::Fidelity::kPacket) return;
  const double seconds = sim::estimate(setup).cpu_seconds;
  if (seconds <= kLongRunSeconds || !sim::can_be_sampled(setup)) return;
  print_warning(
      fmt::format("every packet will take about {} on one core; --set fidelity=sampled composes the "
                  "result from packet-level samples instead",
                  report::readable_seconds(seconds)));
}

}  // namespace weft::cli
