#include "app/cli/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "app/report/output/text_table.h"

namespace weft::cli {

TimedProgress::TimedProgress() : line(std::cerr, isatty(STDERR_FILENO) != 0) {}

double TimedProgress::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

ProgressLine::~ProgressLine() {
  if (is_terminal_ && widest_ > 0) out_ << '\r' << std::string(widest_, ' ') << '\r' << std::flush;
}

void ProgressLine::update(const sim::Progress& progress, double elapsed_seconds) {
  if (progress.is_of_samples) {
    const std::string spent = report::readable_percent(progress.share_delivered);
    return update(spent + " of the sampling budget spent", 0, elapsed_seconds);
  }
  update(fmt::format("{} delivered at {} simulated", report::readable_percent(progress.share_delivered),
                     report::readable(progress.simulated)),
         progress.share_delivered, elapsed_seconds);
}

void ProgressLine::update(std::string_view state, double share, double elapsed_seconds) {
  if (elapsed_seconds < next_seconds_) return;
  next_seconds_ = elapsed_seconds + (is_terminal_ ? 0.25 : std::clamp(elapsed_seconds, 10.0, 600.0));
  std::string line = fmt::format("{}, after {}", state, report::readable_seconds(elapsed_seconds));
  if (share > 0 && share < 1) {
    line += fmt::format("; about {} left", report::readable_seconds(elapsed_seconds * (1 - share) / share));
  }
  widest_ = std::max(widest_, line.size());
  out_ << (is_terminal_ ? fmt::format("\r{:{}}", line, widest_) : line + '\n') << std::flush;
}

}  // namespace weft::cli
