// Tells how a long run is going.
#pragma once

#include <chrono>
#include <iosfwd>
#include <string>

#include "sim/run/run.h"

namespace weft::cli {

// The line is silent for the first seconds. Then it is rewritten in place on a terminal, and elsewhere
// repeated ever more rarely. No escape sequence is used, so NO_COLOR and dumb terminals need nothing more.
class ProgressLine {
 public:
  ProgressLine(std::ostream& out, bool is_terminal) : out_(out), is_terminal_(is_terminal) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  void update(const sim::Progress& progress, double elapsed_seconds);
  // `share` is how much of the work is done.
  void update(std::string_view state, double share, double elapsed_seconds);

 private:
  std::ostream& out_;
  bool is_terminal_;
  std::size_t widest_ = 0;
  double next_seconds_ = 2;
};

// A progress line on standard error, and the wall-clock time since it was made.
struct TimedProgress {
  TimedProgress();

  double seconds() const;

  ProgressLine line;
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
};

}  // namespace weft::cli
