#include "app/cli/device/lab_report.h"

#include <fmt/core.h>

#include "app/report/output/json.h"
#include "app/report/output/text_table.h"
#include "app/report/run/result_tree.h"
#include "app/report/run/summary.h"
#include "core/text/text.h"

namespace weft::cli {
namespace {

// The lab cannot see these counters of the programs' own transports, and a zero would claim that there were
// none.
constexpr auto kTransportCounters =
    std::to_array<std::string_view>({"retransmits", "timeouts", "duplicates", "discarded", "cnps", "probes",
                                     "evs_retired", "evs_restored", "port_status_updates"});

std::string lab_ports_table(const std::vector<lab::PortTraffic>& ports) {
  std::vector<report::Row> rows{
      {"Host", "Plane", "Frames sent", "Bytes", "Frames received", "Bytes", "Drops", "Paused"}};
  for (const lab::PortTraffic& port : ports) {
    rows.push_back({port.host, grouped(port.plane), grouped(port.frames_sent),
                    report::readable(port.bytes_sent), grouped(port.frames_received),
                    report::readable(port.bytes_received), grouped(port.drops),
                    port.paused == Time() ? "-" : report::readable(port.paused)});
  }
  return report::text_table(rows, "lrrrrrrr");
}

Value lab_port_tree(const lab::PortTraffic& port) {
  return Value::table({{"host", port.host},
                       {"plane", port.plane},
                       {"frames_sent", port.frames_sent},
                       {"sent_bytes", port.bytes_sent.count()},
                       {"frames_received", port.frames_received},
                       {"received_bytes", port.bytes_received.count()},
                       {"drops", port.drops},
                       {"paused_us", port.paused.in_us()}});
}

}  // namespace

std::string lab_summary(const lab::Plan& plan, const lab::Outcome& outcome) {
  const sim::Scenario& scenario = plan.setup.scenario;
  std::string text = fmt::format("\nDesign {}, seed {}: {}\n", printable(scenario.design), scenario.seed,
                                 report::describe(sim::summarize_fabric(plan.setup)));
  for (const std::string& part :
       {lab_ports_table(outcome.ports), report::counters_table(outcome.counters, outcome.scheduling),
        outcome.faults.empty() ? "" : report::faults_table(outcome.faults, false),
        report::notes_text(plan.setup.notes)}) {
    if (!part.empty()) text.append("\n").append(part);
  }
  return text +
         fmt::format("\nEnded with status {} after {}. The lab was at most {:.1f} ms behind the clock.\n",
                     outcome.exit_status, report::readable_seconds(outcome.time.in_seconds()),
                     outcome.punctuality.worst_lag.in_us() / 1000);
}

Value lab_tree(const lab::Plan& plan, const lab::Outcome& outcome) {
  Value counters = report::counters_tree(outcome.counters);
  for (const std::string_view key : kTransportCounters) counters.take(key);
  Value ports = Value::list();
  for (const lab::PortTraffic& port : outcome.ports) ports.items.push_back(lab_port_tree(port));
  Value faults = Value::list();
  for (const sim::FaultResult& fault : outcome.faults) {
    Value& tree = faults.items.emplace_back(report::fault_tree(fault));
    tree.take("connections_touched");
    tree.take("recovery_us");
  }
  const lab::Punctuality& punctuality = outcome.punctuality;
  return Value::table({{"format", report::kFormat},
                       {"design", plan.setup.scenario.design},
                       {"seed", plan.setup.scenario.seed},
                       {"exit_status", outcome.exit_status},
                       {"time_us", outcome.time.in_us()},
                       {"fabric", report::fabric_tree(sim::summarize_fabric(plan.setup))},
                       {"counters", counters},
                       {"scheduling", report::scheduling_tree(outcome.scheduling)},
                       {"ports", ports},
                       {"faults", faults},
                       {"real_time", Value::table({{"kept", punctuality.kept_real_time()},
                                                   {"late_frames", punctuality.late_frames},
                                                   {"missed_frames", punctuality.missed_frames},
                                                   {"worst_lag_us", punctuality.worst_lag.in_us()}})},
                       {"notes", text_list(plan.setup.notes)}});
}

}  // namespace weft::cli
