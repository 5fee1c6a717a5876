#include "app/formats/traces/trace_file.h"

#include <fmt/core.h>

#include <map>

#include "app/formats/format.h"
#include "app/formats/text/tar.h"
#include "app/formats/traces/chakra.h"
#include "app/formats/traces/chakra_file.h"
#include "app/formats/traces/chakra_json.h"
#include "app/formats/traces/rank_files.h"
#include "core/text/quantity_text.h"
#include "core/text/text.h"

namespace weft::formats {
namespace {

using namespace std::string_view_literals;
using workload::SweepPoint;

// LogGOPSim's compiled schedules start with 4223 as eight bytes.
constexpr auto kCompiledGoal = "\x7f\x10\0\0\0\0\0\0"sv;

// A size that was measured several times gets the mean.
void merge_sizes(std::vector<SweepPoint>& points) {
  std::map<Bytes, std::vector<Time>> times;
  for (const SweepPoint& point : points) {
    std::vector<Time>& measured = times[point.size];
    if (point.measured) measured.push_back(*point.measured);
  }
  points.clear();
  for (const auto& [size, measured] : times) {
    SweepPoint& point = points.emplace_back(SweepPoint{size});
    for (const Time time : measured)
      point.measured = point.measured.value_or(Time()) + time / std::ssize(measured);
  }
}

std::string describe(const Sweep& sweep) {
  std::string text = "a collective that the log does not name";
  if (!sweep.test.empty()) text = sweep.test + ", which cannot be simulated,";
  if (sweep.kind) text = name_of(*sweep.kind);
  text += " on " + (sweep.ranks ? counted(*sweep.ranks, "rank") : "an unstated number of ranks");
  if (sweep.gpus_per_server) text += fmt::format(", {} in a server", *sweep.gpus_per_server);
  const SweepPoint& largest = sweep.points.back();
  text += fmt::format("; {} from {} to {}", counted(sweep.points.size(), "size"),
                      to_text(sweep.points.front().size), to_text(largest.size));
  return largest.measured ? text + fmt::format("; the largest took {}", to_text(*largest.measured)) : text;
}

Input::Content read_json_trace(const TextFile& file, Warnings& warnings) {
  return trace_of_recording(
      file.path, read_chakra(find_rank_files(file.path, file.text), ChakraEncoding::kJson, warnings),
      warnings);
}

}  // namespace

const Format kChakraJson{"a Chakra trace as JSON",
                         [](const TextFile& file) { return looks_like_chakra_json(file.text); },
                         read_json_trace};

TraceFile trace_of_recording(const std::string& path, workload::Recording recording, Warnings& warnings) {
  if (const std::uint64_t spare = workload::check_receives(recording); spare > 0) {
    warn(warnings, {path}, fmt::format("there is no receive for {}", counted(spare, "send")));
  }
  return {path, workload::make_trace(std::move(recording))};
}

TraceFile trace_of_sweeps(const std::string& path, std::vector<Sweep> sweeps) {
  for (Sweep& sweep : sweeps) merge_sizes(sweep.points);
  return {path, nullptr, std::move(sweeps)};
}

std::optional<TraceFile> read_binary_trace(const std::string& path, std::string_view bytes,
                                           Warnings& warnings) {
  if (bytes.starts_with(kCompiledGoal)) {
    throw InputError({path},
                     "this is a GOAL schedule compiled by txt2bin: give the text that it was made from");
  }
  // A damaged or ancient trace is known only by its name, and gets the Chakra reader's message.
  const bool named_so = path.ends_with(".et") || path.ends_with(".et.gz");
  const bool is_binary = bytes.substr(0, 256).find_first_of("\x01\x02\x08\x12\x18") != std::string_view::npos;
  if (!looks_like_chakra(bytes) && !looks_like_tar(bytes) && !(named_so && is_binary)) return std::nullopt;
  return trace_of_recording(
      path, read_chakra(find_rank_files(path, bytes), ChakraEncoding::kProtobuf, warnings), warnings);
}

std::vector<workload::Trace::Fact> summarize(const TraceFile& file) {
  std::vector<workload::Trace::Fact> facts;
  if (file.trace) {
    facts = file.trace->summary();
    for (std::string& note : file.trace->notes({})) facts.push_back({"Note", std::move(note)});
  }
  for (const Sweep& sweep : file.sweeps)
    facts.push_back({fmt::format("Sweep {}", facts.size()), describe(sweep)});
  return facts;
}

}  // namespace weft::formats
