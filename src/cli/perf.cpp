// weft perf
#include <fmt/core.h>

#include <cstdio>
#include <cstdlib>

#include "cli/commands.h"
#include "cli/messages.h"
#include "core/text.h"
#include "perf/client.h"
#include "perf/server.h"
#include "report/draft.h"
#include "report/json.h"
#include "report/text_table.h"

namespace weft::cli {
namespace {

struct PerfReport {
  std::string text;
  Value tree;
  std::optional<std::string> failure;
};

// The counters that mean something to a sender on real sockets.
constexpr auto kPerfCounters =
    std::to_array<std::string_view>({"data_packets", "retransmits", "timeouts", "trims", "ecn_marks",
                                     "probes", "evs_retired", "evs_restored"});

std::vector<net::Address> bound_addresses(const std::string& list, const std::string& origin) {
  try {
    return net::parse_addresses(list);
  } catch (const InputError& error) {
    throw InputError({origin}, error.what());
  }
}

// Addresses on the command line are also the planes of the UDP back end.
net::Options device_options(const PerfCommand& command) {
  net::Options options = net::read_options();
  if (!command.bind || options.backend != net::BackendKind::kUdp) return options;
  const std::vector<net::Address> addresses = bound_addresses(*command.bind, "--bind");
  if (addresses.size() > 1 || !addresses[0].is_wildcard()) options.addresses = addresses;
  net::check_addresses(options, "--bind");
  return options;
}

void print_visit(const perf::Visit& visit) {
  fmt::print("{}: {} verified{}\n", visit.client, report::readable(visit.verified),
             visit.failure ? "; " + printable(*visit.failure) : "");
  std::fflush(stdout);
}

ExitStatus serve_perf(const PerfCommand& command) {
  net::Address address = net::kLoopback;
  if (const char* const usual = std::getenv("WEFT_BIND");
      command.bind || (usual != nullptr && *usual != '\0')) {
    address =
        (command.bind ? bound_addresses(*command.bind, "--bind") : bound_addresses(usual, "WEFT_BIND"))[0];
  }
  perf::Server server(device_options(command), address, command.port.value_or(perf::kUsualPort));
  fmt::print(stderr, "Listening on {} port {}.\n", address.text(), server.port());
  if (!command.once) server.serve_all(print_visit);
  const perf::Visit visit = server.serve_one();
  print_visit(visit);
  return visit.failure ? ExitStatus::kUnfinished : ExitStatus::kDone;
}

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
  Value counters = Value::table();
  for (const CounterField& field : kCounterFields) {
    if (std::ranges::count(kPerfCounters, field.key) != 0)
      counters.set(field.key, result.counters.*field.member);
  }
  PerfReport described{report::text_table(rows, "ll"),
                       Value::table({{"format", 1},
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
    list.items.push_back(
        Value::table({{"plane", path.ev.plane()},
                      {"path", path.ev.path()},
                      {"route", path.route},
                      {"alive", path.round_trip.has_value()},
                      {"rtt_us", path.round_trip ? Value(path.round_trip->in_us()) : Value()}}));
  }
  PerfReport described{
      fmt::format("{} of {} answered", grouped(round_trips.size()), counted(paths.size(), "path")),
      Value::table(
          {{"format", 1}, {"alive", round_trips.size()}, {"dead", dead.size() - 1}, {"paths", list}})};
  if (round_trips.empty()) {
    described.failure = "no path leads to the server";
  } else {
    const auto [least, most] = std::ranges::minmax(round_trips);
    described.text += fmt::format(", in {} to {}", report::readable(least), report::readable(most));
  }
  described.text += ".\n" + (dead.size() > 1 ? '\n' + report::text_table(dead, "rrl") : "");
  return described;
}

}  // namespace

ExitStatus execute(const PerfCommand& command) {
  if (command.action == PerfCommand::Action::kServe) return serve_perf(command);
  if (command.size == Bytes()) throw InputError({"--size"}, "expected at least one byte");
  if (command.duration == Time()) throw InputError({"--duration"}, "expected more than no time");
  const bool writes_file = command.json && command.json != "-";
  if (writes_file) report::make_room_for(*command.json);

  perf::Amount amount{command.size, command.duration};
  if (!amount.size && !amount.duration) amount.duration = Time::seconds(2);
  perf::Client client(device_options(command), *command.host, command.port.value_or(perf::kUsualPort));
  const PerfReport described = command.action == PerfCommand::Action::kWrite
                                   ? describe_writes(client.write(amount))
                                   : describe_probes(client.probe());
  fmt::print("{}", command.json == "-" ? report::to_json(described.tree) : described.text);
  if (writes_file) report::write_whole(*command.json, report::to_json(described.tree));
  if (!described.failure) return ExitStatus::kDone;
  print_error(*described.failure);
  return ExitStatus::kUnfinished;
}

}  // namespace weft::cli
