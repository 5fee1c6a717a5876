#include "app/formats/traffic/ns3_flows.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "app/formats/format.h"
#include "app/formats/text/input_limits.h"
#include "app/formats/text/line_reader.h"
#include "app/formats/traffic/flow_checker.h"
#include "core/text/number_text.h"
#include "core/text/quantity_text.h"
#include "core/text/text.h"
#include "network/topology/settings.h"

namespace weft::formats {
namespace {

constexpr std::uint64_t kAny = std::numeric_limits<std::uint64_t>::max();
// DCQCN's files count packets, and its example configuration gives them this payload.
constexpr Bytes kDcqcnPayload(1000);
// What some files give for a flow that is to last as long as the run.
constexpr Bytes kEndless(1'000'000'000'000);

struct Dialect {
  std::string_view fields;
  std::size_t count = 0;
  bool has_id = false;
  bool has_port = false;
  bool counts_packets = false;  // and ends in a stop time
};

constexpr Dialect kConWeave{"src dst priority bytes start", 5};
constexpr Dialect kHpcc{"src dst priority dst-port bytes start", 6, false, true};
constexpr Dialect kDcqcn{"src dst priority packets start stop", 6, false, false, true};
constexpr Dialect kParsimon{"id src dst priority dst-port bytes start", 7, true, true};

// `lines` is at the first flow.
const Dialect& dialect_of(LineReader lines) {
  const std::size_t count = lines.count_fields();
  if (count == kConWeave.count) return kConWeave;
  if (count == kParsimon.count) return kParsimon;
  if (count != kHpcc.count) lines.fail(fmt::format("expected a flow, such as \"{}\"", kHpcc.fields));
  for (int skipped = 0; skipped < 4; ++skipped) lines.take();
  return lines.peek().find('.') == std::string_view::npos ? kHpcc : kDcqcn;
}

Time take_seconds(LineReader& lines, std::string_view name) {
  const std::string_view field = lines.take();
  const std::optional<double> seconds = to_number<double>(field, 0, kMaxTime.in_seconds());
  if (!seconds) {
    lines.fail(fmt::format("{}: expected seconds from 0 to {}, with a decimal point, found {}", name,
                           kMaxTime.in_seconds(), in_quotes(field)));
  }
  // The time is parsed from the text, which is exact, and not taken from the double.
  return lines.located([&] { return *seconds < 1e-12 ? Time() : parse_time(fmt::format("{}s", field)); });
}

class FlowReader {
 public:
  FlowReader(const TextFile& file, Warnings& warnings)
      : lines_(file), warnings_(warnings), set_{.file = file.path} {}

  workload::FlowSet read() {
    lines_.next_line();
    const Location header = lines_.where();
    const std::uint64_t count =
        lines_.take_whole("the number of flows", 1, std::numeric_limits<std::uint32_t>::max());
    const Dialect* dialect = nullptr;
    while (set_.flows.size() < count) {
      if (!lines_.next_line()) {
        throw InputError(header, fmt::format("the file declares {}, but ends after {}",
                                             counted(count, "flow"), set_.flows.size()));
      }
      if (dialect == nullptr) dialect = &dialect_of(lines_);
      read_flow(*dialect);
    }
    if (lines_.next_line()) {
      warn(warnings_, lines_.where(),
           fmt::format("the file declares {}, so the rest of it is ignored, as in ns-3",
                       counted(count, "flow")));
    }
    std::ranges::sort(set_.flows, {},
                      [](const workload::Flow& flow) { return std::pair(flow.start.in_ps(), flow.line); });
    const Time first = set_.flows.front().start;
    for (workload::Flow& flow : set_.flows) flow.start -= first;
    return std::move(set_);
  }

 private:
  GpuId take_node(std::string_view name) {
    return GpuId{static_cast<std::uint32_t>(lines_.take_whole(name, 0, topology::kMaxGpus - 1))};
  }

  void warn_once(const std::string& text) { warn_once_(text, lines_.where(), text); }

  void read_flow(const Dialect& dialect) {
    if (lines_.count_fields() != dialect.count) {
      lines_.fail(fmt::format("expected the fields of the first flow, \"{}\", found {}", dialect.fields,
                              in_quotes(lines_.rest())));
    }
    if (dialect.has_id) lines_.take_whole("id", 0, kAny);
    workload::Flow flow{.source = take_node("src"), .destination = take_node("dst"), .line = lines_.line()};
    const std::uint64_t priority = lines_.take_whole("priority", 0, kAny);
    if (priority != priority_.value_or(priority))
      warn_once("priorities are ignored: all flows are in their job's class");
    priority_ = priority;
    if (dialect.has_port) lines_.take_whole("dst-port", 0, 0xffff);
    const Bytes unit = dialect.counts_packets ? kDcqcnPayload : Bytes(1);
    const auto most = static_cast<std::uint64_t>(kMaxTransfer / unit);
    flow.size = unit * static_cast<std::int64_t>(
                           lines_.take_whole(dialect.counts_packets ? "packets" : "bytes", 0, most));
    flow.start = take_seconds(lines_, "start");
    if (dialect.counts_packets) check_stop(flow.start);
    if (flow.size >= kEndless) warn_once("a flow of this size is meant never to end: set time_limit");
    if (const auto objection = checker_.objection_to(flow)) lines_.fail(*objection);
    set_.flows.push_back(flow);
  }

  void check_stop(Time start) {
    if (take_seconds(lines_, "stop") < start) {
      lines_.fail(fmt::format("the flow stops before it starts: a decimal point in field 5 means \"{}\"",
                              kDcqcn.fields));
    }
    warn_once(
        fmt::format("the flows are read as \"{}\", with {} bytes in a packet. They do not stop before "
                    "they are done: set time_limit to end the run",
                    kDcqcn.fields, kDcqcnPayload.count()));
  }

  LineReader lines_;
  Warnings& warnings_;
  WarnOnce warn_once_{warnings_};
  workload::FlowSet set_;
  std::optional<std::uint64_t> priority_;
  FlowChecker checker_{"node"};
};

bool looks_like_ns3_flows(const TextFile& file) {
  LineReader lines(file);
  if (!lines.next_line() || !is_digits(lines.take()) || !lines.rest().empty()) return false;
  // Homa's CDFs begin with one number too, but then have two on a line.
  return !lines.next_line() || (lines.count_fields() > 3 && is_digits(lines.peek()));
}

// The flows are in order of their starts, and the first starts at 0.
Input::Content read_ns3_flows(const TextFile& file, Warnings& warnings) {
  return Traffic{.flows = std::make_shared<const workload::FlowSet>(FlowReader(file, warnings).read()),
                 .names_nodes = true};
}

}  // namespace

const Format kNs3Flows{"an ns-3 flow file", looks_like_ns3_flows, read_ns3_flows};

workload::FlowSet on_gpus_of(const topology::LinkList& list, workload::FlowSet set) {
  for (workload::Flow& flow : set.flows) {
    for (GpuId* end : {&flow.source, &flow.destination}) {
      const std::optional<NodeId> node = list.node_numbered(index_of(*end));
      if (!node || index_of(*node) >= list.gpus()) {
        throw InputError({set.file, flow.line},
                         fmt::format("node {} is not a host of the topology file", index_of(*end)));
      }
      *end = GpuId{index_of(*node)};
    }
  }
  return set;
}

}  // namespace weft::formats
