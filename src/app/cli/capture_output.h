// The file that `weft run --pcap` writes while the run goes on.
#pragma once

#include "app/cli/commands/commands.h"
#include "app/report/output/draft.h"
#include "network/wire/capture_file.h"
#include "sim/run/capture.h"

namespace weft::cli {

// The place of --pcap-at, with nothing yet to do for its packets.
sim::Tap find_tap(const sim::Setup& setup, const RunCommand& command);

class CaptureOutput {
 public:
  // Throws an InputError if the place does not exist or the file cannot be written.
  CaptureOutput(const sim::Setup& setup, const RunCommand& command);

  // It refers to this object.
  const sim::Tap& tap() const { return tap_; }
  // Until then an earlier file of that name stays as it was.
  void commit();

 private:
  sim::Tap tap_;
  sim::FrameBuilder builder_;
  report::Draft draft_;
  wire::CaptureWriter writer_;
};

}  // namespace weft::cli
