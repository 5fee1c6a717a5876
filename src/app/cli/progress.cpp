#include "app/cli/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <iostream>
#include <system_error>

#include "app/report/output/text_table.h"

namespace weft::cli {
namespace {

// A run's first packets say little about its pace, so the estimate gives way to it over the first quarter.
double seconds_left(double share, double elapsed, double expected) {
  const double by_estimate = std::max(expected - elapsed, elapsed / 4);
  if (share <= 0) return by_estimate;
  const double trust = std::min(1.0, 16 * share * share);
  return trust * elapsed * (1 - share) / share + (1 - trust) * by_estimate;
}

}  // namespace

WorkDone describe(const sim::Progress& progress) {
  const std::string share = report::readable_percent(progress.share_delivered);
  // Sampling may converge at any share of its budget.
  if (progress.is_of_samples) return {share + " of the sampling budget spent"};
  return {fmt::format("{} delivered at {} simulated", share, report::readable(progress.simulated)),
          std::max(progress.share_delivered, progress.share_of_time_limit)};
}

TimedProgress::TimedProgress() : line_(std::cerr, isatty(STDERR_FILENO) != 0) {
  try {
    ticker_ = std::jthread([this](const std::stop_token& stop) { tick(stop); });
  } catch (const std::system_error&) {
    fmt::print(stderr, "No progress will be shown, as there is no room for another thread.\n");
  }
}

void TimedProgress::tick(const std::stop_token& stop) {
  using namespace std::chrono_literals;
  std::condition_variable_any woken_by_stop;
  std::unique_lock lock(mutex_);
  while (!woken_by_stop.wait_for(lock, stop, 100ms, [&] { return stop.stop_requested(); }))
    line_.update(done_, seconds(), expected_seconds_);
}

void TimedProgress::expect(double seconds) {
  const std::scoped_lock lock(mutex_);
  expected_seconds_ = seconds;
}

void TimedProgress::set(WorkDone done) {
  const std::scoped_lock lock(mutex_);
  done_ = std::move(done);
}

double TimedProgress::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

ProgressLine::~ProgressLine() {
  if (is_terminal_ && widest_ > 0) out_ << '\r' << std::string(widest_, ' ') << '\r' << std::flush;
}

void ProgressLine::update(const WorkDone& done, double elapsed_seconds, double expected_seconds) {
  if (elapsed_seconds < next_seconds_) return;
  next_seconds_ = elapsed_seconds + (is_terminal_ ? 0.25 : std::clamp(elapsed_seconds, 10.0, 600.0));
  const std::string line =
      fmt::format("{}, after {}; about {} left", done.state, report::readable_seconds(elapsed_seconds),
                  report::readable_seconds(seconds_left(done.share, elapsed_seconds, expected_seconds)));
  widest_ = std::max(widest_, line.size());
  out_ << (is_terminal_ ? fmt::format("\r{:{}}", line, widest_) : line + '\n') << std::flush;
}

}  // namespace weft::cli
