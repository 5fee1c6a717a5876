// Tells how a long run is going.
#pragma once

#include <chrono>
#include <iosfwd>
#include <mutex>
#include <string>
#include <thread>

#include "sim/run/run.h"

namespace weft::cli {

struct WorkDone {
  std::string state;
  double share = 0;  // 0 where it is not known
};

WorkDone describe(const sim::Progress& progress);

// The line is silent for the first seconds. Then it is rewritten in place on a terminal, and elsewhere
// repeated ever more rarely. No escape sequence is used, so NO_COLOR and dumb terminals need nothing more.
class ProgressLine {
 public:
  ProgressLine(std::ostream& out, bool is_terminal) : out_(out), is_terminal_(is_terminal) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  // `expected_seconds` is the estimate for the whole, which counts until the pace so far tells more.
  void update(const WorkDone& done, double elapsed_seconds, double expected_seconds);

 private:
  std::ostream& out_;
  bool is_terminal_;
  std::size_t widest_ = 0;
  double next_seconds_ = 2;
};

// Keeps a progress line on standard error up to date, also while the work reports nothing.
class TimedProgress {
 public:
  TimedProgress();

  // Any thread may call these.
  void expect(double seconds);
  void set(WorkDone done);
  // Of wall-clock time since it was made.
  double seconds() const;

 private:
  void tick(const std::stop_token& stop);

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::mutex mutex_;
  ProgressLine line_;
  WorkDone done_{"Working"};
  double expected_seconds_ = 0;
  std::jthread ticker_;
};

}  // namespace weft::cli
