#include "sim/analysis/roce_notes.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "core/text/quantity_text.h"
#include "core/text/text.h"
#include "workload/jobs/workload.h"

namespace weft::sim {
namespace {

void note_needless_resends(Result& result, const TransportSettings& transport) {
  const Counters& counters = result.counters;
  const std::uint64_t resends = needless_resends(counters);
  if (resends == 0 || resends * 100 < counters.data_packets) return;
  std::string timers;
  if (counters.timeouts > 0) timers = fmt::format("transport.timeout ({})", to_text(*transport.timeout));
  if (transport.out_of_order) {
    timers += fmt::format("{}transport.gap_timeout ({})", timers.empty() ? "" : " or ",
                          to_text(*transport.gap_timeout));
  }
  result.notes.push_back(fmt::format(
      "No packet was lost, yet {} ({:.0f}%) went again after being delayed for longer than {}. NICs with "
      "longer timers would not resend them.",
      grouped(resends), static_cast<double>(resends) / static_cast<double>(counters.data_packets) * 100,
      timers));
}

void note_late_data(Result& result) {
  if (!result.scheduling || result.scheduling->gaps_given_up == 0 || result.counters.drops != 0) return;
  result.notes.push_back(
      fmt::format("No packet was lost, yet an egress gave up {} on data that was only late, and the NICs "
                  "went back. Raise switching.scheduler.reorder_timeout or reorder_buffer to wait for it.",
                  counted(static_cast<std::uint64_t>(result.scheduling->gaps_given_up), "time")));
}

void note_unused_ports(Result& result, const Setup& setup) {
  const std::uint32_t qps = setup.scenario.transport.qps;
  if (qps >= setup.topology->planes()) return;
  std::uint32_t ports = 0;
  for (const workload::Connection& each : setup.workload->connections()) {
    if (each.scale_up) continue;
    const PlaneMask usable = setup.topology->ports_towards(each.source, each.destination);
    ports = std::max(ports, static_cast<std::uint32_t>(std::popcount(usable)));
  }
  if (qps >= ports) return;
  result.notes.push_back(
      fmt::format("A QP keeps to one port, so a transfer uses only {0} of its NIC's {1} ports. Set "
                  "transport.qps = {1} to use them all.",
                  qps, ports));
}

}  // namespace

std::uint64_t needless_resends(const Counters& counters) {
  return counters.drops + counters.trims + counters.discarded == 0 ? counters.retransmits : 0;
}

void add_roce_notes(Result& result, const Setup& setup) {
  if (setup.scenario.transport.kind != TransportKind::kRoce) return;
  note_unused_ports(result, setup);
  note_late_data(result);
  note_needless_resends(result, setup.scenario.transport);
}

}  // namespace weft::sim
