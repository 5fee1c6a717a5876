#include "app/cli/suggestion.h"

#include <fmt/core.h>

#include "app/cli/messages.h"
#include "app/report/output/text_table.h"
#include "sim/assembly/sampling_checks.h"
#include "sim/run/estimate.h"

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
