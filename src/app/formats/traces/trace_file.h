// Files that say what ranks do, in any of their formats.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "app/formats/text/text_file.h"
#include "app/formats/traces/sweep.h"
#include "workload/traces/recording.h"
#include "workload/traces/trace.h"

namespace weft::formats {

// It holds either a trace or sweeps.
struct TraceFile {
  std::string path;
  std::shared_ptr<const workload::Trace> trace;
  std::vector<Sweep> sweeps;  // each by rising size, with no size twice
};

// Throws an InputError if a receive has no send.
TraceFile trace_of_recording(const std::string& path, workload::Recording recording, Warnings& warnings);
TraceFile trace_of_sweeps(const std::string& path, std::vector<Sweep> sweeps);

// Empty unless the bytes are a Chakra trace. Throws if they are a binary trace that cannot be read.
std::optional<TraceFile> read_binary_trace(const std::string& path, std::string_view bytes,
                                           Warnings& warnings);

std::vector<workload::Trace::Fact> summarize(const TraceFile& file);

}  // namespace weft::formats
