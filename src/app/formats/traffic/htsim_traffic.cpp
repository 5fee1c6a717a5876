// htsim's connection matrix (.cm): flows, the triggers that chain them, and links that are always down.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>
#include <optional>
#include <unordered_map>
#include <vector>

#include "app/formats/format.h"
#include "app/formats/text/input_limits.h"
#include "app/formats/text/line_reader.h"
#include "app/formats/text/names.h"
#include "app/formats/traffic/flow_checker.h"
#include "core/text/number_text.h"
#include "core/text/quantity_text.h"
#include "core/text/text.h"
#include "network/topology/settings.h"

namespace weft::formats {
namespace {

using workload::Flow;
using workload::Trigger;
using workload::TriggerIndex;

constexpr std::uint64_t kMaxId = std::numeric_limits<std::int64_t>::max();
constexpr std::uint32_t kMaxCount = std::numeric_limits<std::uint32_t>::max();

bool is_connection(std::string_view line) {
  const std::size_t arrow = line.find("->");
  return starts_with_digit(line) && arrow != std::string_view::npos &&
         trim(line.substr(0, arrow)).find(' ') == std::string_view::npos;
}

class MatrixReader {
 public:
  MatrixReader(const TextFile& file, Warnings& warnings) : lines_(file), warnings_(warnings) {
    set_.file = file.path;
  }

  Traffic read() && {
    while (lines_.next_line()) read_statement();
    check_count(connections_, set_.flows.size(), "connection");
    check_count(triggers_, declared_triggers_, "trigger");
    check_count(failures_, faults_.size(), "failure");
    check_triggers_are_declared();
    workload::check_triggers(set_);
    return {std::make_shared<const workload::FlowSet>(std::move(set_)), std::move(faults_)};
  }

 private:
  // A line of the header. Nothing is allocated from it.
  struct Count {
    std::string_view keyword;
    std::uint64_t value = 0;
    std::uint32_t line = 0;
  };

  // What a connection line says beyond its Flow.
  struct Connection {
    Flow flow;
    std::optional<std::uint64_t> id;
    bool has_size = false;
    bool has_start = false;
    bool is_message = false;
  };

  void read_statement() {
    if (is_connection(lines_.rest())) {
      read_connection();
    } else if (lines_.take_if("trigger")) {
      read_trigger();
    } else if (lines_.take_if("failure")) {
      read_failure();
    } else if (!read_header_line()) {
      const std::string cause =
          starts_with_digit(lines_.rest())
              ? fmt::format("expected SOURCE->DESTINATION, found {}", in_quotes(lines_.peek()))
              : unknown_name("keyword", lines_.peek(),
                             {"Nodes", "Connections", "Triggers", "Failures", "trigger", "failure"});
      // htsim skips what it does not know in the header.
      if (in_body()) lines_.fail(cause);
      warn(warnings_, lines_.where(), "line ignored: " + cause);
    }
  }

  bool in_body() const { return !set_.flows.empty() || !set_.triggers.empty() || !faults_.empty(); }

  bool read_header_line() {
    for (Count* count : {&nodes_, &connections_, &triggers_, &failures_}) {
      if (!lines_.take_if(count->keyword)) continue;
      if (in_body())
        lines_.fail(fmt::format("{} belongs in the header, above every connection", count->keyword));
      if (count->line != 0) lines_.fail(fmt::format("{} is given twice", count->keyword));
      const bool is_nodes = count == &nodes_;
      count->value =
          lines_.take_whole(count->keyword, is_nodes ? 1 : 0, is_nodes ? topology::kMaxGpus : kMaxId);
      count->line = lines_.line();
      if (is_nodes) set_.gpus = static_cast<std::uint32_t>(count->value);
      if (!lines_.rest().empty()) {
        lines_.fail(fmt::format("expected one number, but {} follows it", in_quotes(lines_.rest())));
      }
      return true;
    }
    return false;
  }

  void check_count(const Count& count, std::size_t found, std::string_view noun) const {
    if (count.value == found) return;
    const std::string said = count.line == 0
                                 ? fmt::format("the header has no \"{} {}\"", count.keyword, found)
                                 : fmt::format("the header says {} {}", count.keyword, count.value);
    throw InputError(
        {set_.file, std::max(count.line, 1U)},
        fmt::format("{}, but the file has {}", said, counted(found, fmt::format("{} line", noun))));
  }

  GpuId host(std::string_view field) const {
    const std::uint64_t number = lines_.whole(field, "host", 0, kMaxId);
    const std::uint32_t hosts = set_.gpus.value_or(topology::kMaxGpus);
    if (number >= hosts) {
      lines_.fail(fmt::format("host {} is out of range: the hosts are 0 to {}", number, hosts - 1));
    }
    return GpuId{static_cast<std::uint32_t>(number)};
  }

  void read_connection() {
    Connection connection;
    Flow& flow = connection.flow;
    flow.line = lines_.line();
    const std::size_t arrow = lines_.rest().find("->");
    flow.source = host(trim(lines_.rest().substr(0, arrow)));
    lines_.skip(arrow + 2);
    flow.destination = host(lines_.take());
    attributes_.clear();
    while (!lines_.rest().empty()) read_attribute(connection);

    if (!connection.has_size) lines_.fail("the connection has no size");
    if (connection.has_start == flow.waits_for.has_value()) {
      lines_.fail(fmt::format("a connection needs either start or trigger, and this has {}",
                              connection.has_start ? "both" : "neither"));
    }
    if (flow.source == flow.destination) {
      warn_once_("itself", lines_.where(),
                 fmt::format("the flow goes from host {} to itself, so it crosses no link between switches",
                             index_of(flow.source)));
    }
    if (const auto objection = checker_.objection_to_size(flow.size)) lines_.fail(*objection);
    if (connection.id) identify(connection);
    set_.flows.push_back(flow);
  }

  // htsim lets the last of two win, which would lose a size or a signal unnoticed.
  bool take_attribute(std::string_view name) {
    if (!lines_.take_if(name)) return false;
    if (std::ranges::count(attributes_, name) != 0) lines_.fail(fmt::format("{} is given twice", name));
    attributes_.push_back(name);
    return true;
  }

  void read_attribute(Connection& connection) {
    Flow& flow = connection.flow;
    if (take_attribute("id")) {
      connection.id = lines_.take_whole("id", 1, kMaxId);
    } else if (take_attribute("size")) {
      flow.size = Bytes(static_cast<std::int64_t>(lines_.take_whole("size", 0, kMaxTransfer.count())));
      connection.has_size = true;
    } else if (take_attribute("start")) {
      flow.start = take_start();
      connection.has_start = true;
    } else if (take_attribute("trigger")) {
      flow.waits_for = take_trigger("trigger");
    } else if (take_attribute("send_done_trigger")) {
      flow.signals_when_sent = take_trigger("send_done_trigger");
    } else if (take_attribute("recv_done_trigger")) {
      flow.signals_when_received = take_trigger("recv_done_trigger");
    } else if (take_attribute("prio")) {
      lines_.take_whole("prio", 0, kMaxId);
      warn_once_("prio", lines_.where(), "prio is ignored, here and below: only htsim's NDP uses it");
    } else if (take_attribute("msg")) {
      if (starts_with_digit(lines_.rest())) lines_.take_whole("msg", 1, kMaxId);
      connection.is_message = true;
    } else {
      lines_.fail(unknown_name(
          "attribute", lines_.peek(),
          {"id", "size", "start", "trigger", "send_done_trigger", "recv_done_trigger", "prio", "msg"}));
    }
  }

  Time take_start() {
    const std::string_view field = lines_.take();
    const auto number = to_number<double>(field, 0, kMaxTime.in_us());
    if (!number || (*number > 0 && *number < 1e-6)) {
      lines_.fail(fmt::format("start: expected a number of microseconds from 0 to {}, found {}",
                              kMaxTime / Time::us(1), in_quotes(field)));
    }
    // From the text, because a double has too few digits for picoseconds.
    const Time start =
        lines_.located([&] { return *number == 0 ? Time() : parse_time(fmt::format("{}us", field)); });
    if (start >= Time::seconds(1)) {
      warn_once_("start", lines_.where(),
                 fmt::format("start {} is read as microseconds, which makes it {}; "
                             "htsim's generators write picoseconds",
                             field, to_text(start)));
    }
    return start;
  }

  // Lines with one id are messages on one connection.
  void identify(Connection& connection) {
    const auto [place, is_new] = flow_of_id_.emplace(*connection.id, set_.flows.size());
    if (is_new) return;
    const Flow& first = set_.flows[place->second];
    if (!connection.is_message) {
      lines_.fail(fmt::format("id {} is already used on line {}; add msg to send on the same connection",
                              *connection.id, first.line));
    }
    if (first.source != connection.flow.source || first.destination != connection.flow.destination) {
      lines_.fail(fmt::format("id {} joins other hosts on line {}", *connection.id, first.line));
    }
    connection.flow.shares_connection_of = place->second;
  }

  // A trigger may be named before it is declared. Until then its line is 0.
  TriggerIndex take_trigger(std::string_view name) {
    const std::uint64_t id = lines_.take_whole(name, 1, kMaxId);
    const auto [place, is_new] = trigger_of_id_.emplace(id, set_.triggers.size());
    if (is_new) set_.triggers.push_back({.id = id});
    return TriggerIndex{place->second};
  }

  void read_trigger() {
    std::optional<TriggerIndex> index;
    std::optional<Trigger::Kind> kind;
    std::uint64_t count = 0;
    while (!lines_.rest().empty()) {
      if (lines_.take_if("id")) {
        if (index) lines_.fail("the trigger has two ids");
        index = take_trigger("id");
      } else if (lines_.take_if("count")) {
        count = lines_.take_whole("count", 0, kMaxCount);
      } else {
        const Trigger::Kind named = take_trigger_kind();
        if (kind) lines_.fail("the trigger has two kinds");
        kind = named;
      }
    }
    if (!index) lines_.fail("the trigger has no id");
    if (!kind) lines_.fail("the trigger has no kind: oneshot, multishot or barrier");
    const bool is_barrier = kind == Trigger::Kind::kBarrier;
    if (is_barrier && count == 0) lines_.fail("a barrier needs a count of at least 1");
    Trigger& trigger = set_.triggers[index_of(*index)];
    if (trigger.line != 0) {
      lines_.fail(fmt::format("trigger {} is already declared on line {}", trigger.id, trigger.line));
    }
    trigger = {*kind, is_barrier ? static_cast<std::uint32_t>(count) : 1, trigger.id, lines_.line()};
    ++declared_triggers_;
  }

  Trigger::Kind take_trigger_kind() {
    if (lines_.take_if("oneshot")) return Trigger::Kind::kOneShot;
    if (lines_.take_if("multishot")) return Trigger::Kind::kMultiShot;
    if (lines_.take_if("barrier")) return Trigger::Kind::kBarrier;
    lines_.fail(unknown_name("attribute", lines_.peek(), {"id", "oneshot", "multishot", "barrier", "count"}));
  }

  void check_triggers_are_declared() const {
    for (const Flow& flow : set_.flows) {
      for (const auto& index : {flow.waits_for, flow.signals_when_sent, flow.signals_when_received}) {
        if (!index || set_.triggers[index_of(*index)].line != 0) continue;
        throw InputError({set_.file, flow.line},
                         fmt::format("trigger {} is never declared", set_.triggers[index_of(*index)].id));
      }
    }
  }

  void read_failure() {
    std::optional<std::uint32_t> tier;
    std::optional<std::uint32_t> switch_index;
    std::optional<std::uint32_t> uplink;
    while (!lines_.rest().empty()) {
      if (lines_.take_if("switch_type")) {
        tier = take_tier();
      } else if (lines_.take_if("switch_id")) {
        switch_index = static_cast<std::uint32_t>(lines_.take_whole("switch_id", 0, kMaxCount));
      } else if (lines_.take_if("link_id")) {
        uplink = static_cast<std::uint32_t>(lines_.take_whole("link_id", 0, topology::kMaxSwitchPorts - 1));
      } else {
        lines_.fail(unknown_name("attribute", lines_.peek(), {"switch_type", "switch_id", "link_id"}));
      }
    }
    if (!tier || !switch_index || !uplink) lines_.fail("a failure needs switch_type, switch_id and link_id");
    faults_.push_back({.kind = fabric::FaultKind::kDown,
                       .target = fabric::NumberedUplink{*tier, *switch_index, *uplink},
                       .where = lines_.where()});
  }

  std::uint32_t take_tier() {
    if (lines_.take_if("TOR")) return 0;
    if (lines_.take_if("AGG")) return 1;
    if (lines_.take_if("CORE"))
      lines_.fail("link_id counts uplinks, and a CORE has none: name the AGG below it");
    lines_.fail(unknown_name("switch_type", lines_.peek(), {"TOR", "AGG"}));
  }

  LineReader lines_;
  Warnings& warnings_;
  WarnOnce warn_once_{warnings_};
  workload::FlowSet set_;
  std::vector<fabric::FaultSpec> faults_;
  Count nodes_{"Nodes"};
  Count connections_{"Connections"};
  Count triggers_{"Triggers"};
  Count failures_{"Failures"};
  std::unordered_map<std::uint64_t, std::uint32_t> flow_of_id_;
  std::unordered_map<std::uint64_t, std::uint32_t> trigger_of_id_;
  std::vector<std::string_view> attributes_;  // of the connection line being read
  std::size_t declared_triggers_ = 0;
  FlowChecker checker_{"host"};
};

bool looks_like_htsim_traffic(const TextFile& file) {
  bool has_own_mark = false;
  const bool fits = mostly(file, [&](LineReader& lines) {
    if (lines.rest().find_first_of("=\"") != std::string_view::npos) return false;
    const bool is_own = is_connection(lines.rest()) || lines.take_if("Connections");
    has_own_mark = has_own_mark || is_own;
    return is_own || std::ranges::any_of(std::array{"Nodes", "Triggers", "Failures", "trigger", "failure"},
                                         [&](std::string_view keyword) { return lines.take_if(keyword); });
  });
  return fits && has_own_mark;
}

Input::Content read_htsim_traffic(const TextFile& file, Warnings& warnings) {
  return MatrixReader(file, warnings).read();
}

}  // namespace

const Format kHtsimTraffic{"an htsim connection matrix", looks_like_htsim_traffic, read_htsim_traffic};

}  // namespace weft::formats
