#include "app/report/sampling_advice.h"

#include <fmt/core.h>

#include "app/report/output/text_table.h"
#include "sim/run/estimate.h"

namespace weft::report {

std::optional<std::string> sampling_advice(const sim::Setup& setup) {
  constexpr double kLongRunSeconds = 600;
  if (setup.scenario.fidelity != sim::Fidelity::kPacket) return std::nullopt;
  const double seconds = sim::estimate(setup).cpu_seconds;
  if (seconds <= kLongRunSeconds) return std::nullopt;
  return fmt::format(
      "every packet will take about {} on one core; --set fidelity=flow composes the result from fair rates "
      "instead, and --set fidelity=sampled corrects that by packet-level samples",
      readable_seconds(seconds));
}

}  // namespace weft::report
