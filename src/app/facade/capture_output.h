// The file that `weft run --pcap` writes while the run goes on.
#pragma once

#include "app/facade/facade.h"
#include "app/report/output/draft.h"
#include "network/wire/capture_file.h"
#include "sim/run/capture.h"

namespace weft::facade {

// The tap at the place that --pcap-at names, still without a callback.
sim::Tap find_tap(const sim::Setup& setup, const RunOptions& options);

class CaptureOutput {
 public:
  // Throws an InputError if the place does not exist or the file cannot be written.
  CaptureOutput(const sim::Setup& setup, const RunOptions& options);

  // The tap's callback writes through this object, which must outlive the run.
  const sim::Tap& tap() const { return tap_; }
  // Puts the file in place. Until then, an earlier file of that name stays as it was.
  void commit();

 private:
  sim::Tap tap_;
  sim::FrameBuilder builder_;
  report::Draft draft_;
  wire::CaptureWriter writer_;
};

}  // namespace weft::facade
