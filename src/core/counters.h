// The events that a run counts.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace weft {

struct Counters {
  std::uint64_t data_packets = 0;
  std::uint64_t fabric_bytes = 0;
  std::uint64_t retransmits = 0;
  std::uint64_t timeouts = 0;
  std::uint64_t trims = 0;
  std::uint64_t drops = 0;
  std::uint64_t ecn_marks = 0;
  std::uint64_t pfc_pauses = 0;
  std::uint64_t out_of_order = 0;
  std::uint64_t queue_drops = 0;
  std::uint64_t fault_drops = 0;
  std::uint64_t corrupt_drops = 0;
  std::uint64_t no_route_drops = 0;
  std::uint64_t watchdog_drops = 0;
  std::uint64_t reassembly_drops = 0;
  std::uint64_t link_replays = 0;
  std::uint64_t duplicates = 0;
  std::uint64_t discarded = 0;
  std::uint64_t cnps = 0;
  std::uint64_t control_packets = 0;
  std::uint64_t probes = 0;
  std::uint64_t evs_retired = 0;
  std::uint64_t evs_restored = 0;
  std::uint64_t port_status_updates = 0;
  std::uint64_t data_packet_hops = 0;
  std::uint64_t packets_sent = 0;
  std::uint64_t packets_delivered = 0;
  std::uint64_t packets_in_flight = 0;

  bool operator==(const Counters&) const = default;
};

struct CounterField {
  std::string_view key;
  std::uint64_t Counters::* member;
};

// Sums and reports come from this list. docs/results.md says what each counts.
inline constexpr auto kCounterFields = std::to_array<CounterField>({
    {"data_packets", &Counters::data_packets},
    {"fabric_bytes", &Counters::fabric_bytes},
    {"retransmits", &Counters::retransmits},
    {"timeouts", &Counters::timeouts},
    {"trims", &Counters::trims},
    {"drops", &Counters::drops},
    {"ecn_marks", &Counters::ecn_marks},
    {"pfc_pauses", &Counters::pfc_pauses},
    {"out_of_order", &Counters::out_of_order},
    {"queue_drops", &Counters::queue_drops},
    {"fault_drops", &Counters::fault_drops},
    {"corrupt_drops", &Counters::corrupt_drops},
    {"no_route_drops", &Counters::no_route_drops},
    {"watchdog_drops", &Counters::watchdog_drops},
    {"reassembly_drops", &Counters::reassembly_drops},
    {"link_replays", &Counters::link_replays},
    {"duplicates", &Counters::duplicates},
    {"discarded", &Counters::discarded},
    {"cnps", &Counters::cnps},
    {"control_packets", &Counters::control_packets},
    {"probes", &Counters::probes},
    {"evs_retired", &Counters::evs_retired},
    {"evs_restored", &Counters::evs_restored},
    {"port_status_updates", &Counters::port_status_updates},
    {"data_packet_hops", &Counters::data_packet_hops},
    {"packets_sent", &Counters::packets_sent},
    {"packets_delivered", &Counters::packets_delivered},
    {"packets_in_flight", &Counters::packets_in_flight},
});

static_assert(sizeof(Counters) == kCounterFields.size() * sizeof(std::uint64_t), "list every counter");

constexpr std::uint64_t sum_of_drops(const Counters& counters) {
  return counters.queue_drops + counters.fault_drops + counters.corrupt_drops + counters.no_route_drops +
         counters.watchdog_drops + counters.reassembly_drops;
}

constexpr Counters& operator+=(Counters& sum, const Counters& part) {
  for (const CounterField& field : kCounterFields) sum.*field.member += part.*field.member;
  return sum;
}

}  // namespace weft
