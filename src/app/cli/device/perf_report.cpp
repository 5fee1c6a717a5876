#include "app/cli/device/perf_report.h"

#include <fmt/core.h>

#include "app/report/output/json.h"
#include "app/report/output/text_table.h"
#include "core/text/text.h"

namespace weft::cli {
namespace {

// The counters that mean something to a sender on real sockets.
constexpr auto kPerfCounters =
    std::to_array<std::string_view>({"data_packets", "retransmits", "timeouts", "trims", "ecn_marks",
                                     "probes", "evs_retired", "evs_restored"});

void add_planes(const perf::WriteResult& result, PerfReport& into) {
  std::vector<report::Row> rows{
      {"Plane", "Interface", "Link", "Data packets", "Retransmits", "Trims", "ECN marks", "Bad EVs"}};
  Value planes = Value::list();
  for (const perf::PlaneResult& plane : result.planes) {
    const auto& [packets, retransmits, trims, marks] = plane.statistics;
    rows.push_back({std::to_string(planes.items.size()), plane.interface, plane.up ? "up" : "down",
                    grouped(packets), grouped(retransmits), grouped(trims), grouped(marks),
                    grouped(plane.bad_evs)});
    planes.items.push_back(Value::table({{"interface", plane.interface},
                                         {"up", plane.up},
                                         {"data_packets", packets},
                                         {"retransmits", retransmits},
                                         {"trims", trims},
                                         {"ecn_marks", marks},
                                         {"bad_evs", plane.bad_evs}}));
  }
  into.text += '\n' + report::text_table(rows, "rllrrrrr");
  into.tree.set("planes", std::move(planes));
}

}  // namespace

PerfReport describe_writes(const perf::WriteResult& result) {
  const bool verified = !result.failure;
  const double stall_ms = result.longest_stall.in_us() / 1000;
  std::vector<report::Row> rows{{"Written", fmt::format("{} in {}, {}", report::readable(result.bytes),
                                                        report::readable_seconds(result.elapsed.in_seconds()),
                                                        verified ? "every byte verified" : "NOT FINISHED")},
                                {"Goodput", fmt::format("{:.3f} Gb/s", result.goodput_gbps())},
                                {"Longest stall", fmt::format("{:.1f} ms", stall_ms)}};
  Value latency;
  if (const std::vector<Time>& samples = result.latencies; !samples.empty()) {
    const Time median = samples[samples.size() / 2];
    const Time tail = samples[samples.size() * 99 / 100];
    rows.push_back({"Latency", fmt::format("median {}, p99 {} ({}, one at a time)", report::readable(median),
                                           report::readable(tail), counted(samples.size(), "small write"))});
    latency = Value::table({{"samples", samples.size()}, {"p50", median.in_us()}, {"p99", tail.in_us()}});
  }
  rows.push_back(
      {"Recovery",
       fmt::format("{}, {} retired, {} restored", counted(result.counters.timeouts, "timeout"),
                   counted(result.counters.evs_retired, "EV"), grouped(result.counters.evs_restored))});
  const net::SendErrors& refused = result.send_errors;
  const std::string cause = std::generic_category().message(refused.latest);
  if (refused.count != 0)
    rows.push_back({"Send errors", fmt::format("{}; the latest: {}", grouped(refused.count), cause)});
  Value counters = Value::table({{"send_errors", refused.count}});
  for (const CounterField& field : kCounterFields) {
    if (std::ranges::count(kPerfCounters, field.key) != 0)
      counters.set(field.key, result.counters.*field.member);
  }
  PerfReport described{report::text_table(rows, "ll"),
                       Value::table({{"format", report::kFormat},
                                     {"status", verified ? "finished" : "failed"},
                                     {"bytes", result.bytes.count()},
                                     {"verified", verified},
                                     {"time_us", result.elapsed.in_us()},
                                     {"goodput_gbps", result.goodput_gbps()},
                                     {"longest_stall_ms", stall_ms},
                                     {"latency_us", latency},
                                     {"counters", counters}}),
                       result.failure};
  add_planes(result, described);
  if (refused.count != 0) described.tree.set("send_error", cause);
  if (result.failure) described.tree.set("diagnosis", *result.failure);
  return described;
}

PerfReport describe_probes(const std::vector<perf::PathResult>& paths) {
  std::vector<report::Row> dead{{"Plane", "Path", "Dead route"}};
  std::vector<Time> round_trips;
  Value list = Value::list();
  for (const perf::PathResult& path : paths) {
    if (path.round_trip) {
      round_trips.push_back(*path.round_trip);
    } else {
      dead.push_back({std::to_string(path.ev.plane()), std::to_string(path.ev.path()), path.route});
    }
    list.items.push_back(Value::table({{"plane", path.ev.plane()},
                                       {"path", path.ev.path()},
                                       {"route", path.route},
                                       {"alive", path.round_trip.has_value()},
                                       {"rtt_us", report::microseconds(path.round_trip)}}));
  }
  PerfReport described{
      fmt::format("{} of {} answered", grouped(round_trips.size()), counted(paths.size(), "path")),
      Value::table({{"format", report::kFormat},
                    {"status", round_trips.empty() ? "failed" : "finished"},
                    {"alive", round_trips.size()},
                    {"dead", dead.size() - 1},
                    {"paths", list}})};
  if (round_trips.empty()) {
    described.failure = "no path leads to the server";
    described.tree.set("diagnosis", *described.failure);
  } else {
    const auto [least, most] = std::ranges::minmax(round_trips);
    described.text += fmt::format(", in {} to {}", report::readable(least), report::readable(most));
  }
  described.text += ".\n" + (dead.size() > 1 ? '\n' + report::text_table(dead, "rrl") : "");
  return described;
}

}  // namespace weft::cli
