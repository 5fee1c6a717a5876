#include "cli/progress.h"

#include <fmt/core.h>

#include <algorithm>
#include <ostream>

#include "report/text_table.h"

namespace weft::cli {
namespace {

constexpr const char* kClearLine = "\r\x1b[K";

}  // namespace

ProgressLine::~ProgressLine() {
  if (is_terminal_ && shown_) out_ << kClearLine << std::flush;
}

void ProgressLine::update(const sim::Progress& progress, double elapsed_seconds) {
  if (elapsed_seconds < next_seconds_) return;
  next_seconds_ = elapsed_seconds + (is_terminal_ ? 0.25 : std::clamp(elapsed_seconds, 10.0, 600.0));
  shown_ = true;
  const double share = progress.share_delivered;
  std::string line =
      fmt::format("{} delivered at {} simulated, after {}", report::readable_percent(share),
                  report::readable(progress.simulated), report::readable_seconds(elapsed_seconds));
  if (share > 0 && share < 1) {
    line += fmt::format("; about {} left", report::readable_seconds(elapsed_seconds * (1 - share) / share));
  }
  out_ << (is_terminal_ ? kClearLine + line : line + '\n') << std::flush;
}

}  // namespace weft::cli
