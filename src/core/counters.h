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
  std::string_view meaning;
};

// Sums, reports and the reference page all come from this list.
inline constexpr auto kCounterFields = std::to_array<CounterField>({
    {"data_packets", &Counters::data_packets, "First transmissions of data packets"},
    {"fabric_bytes", &Counters::fabric_bytes, "Payload that left a leaf upwards"},
    {"retransmits", &Counters::retransmits, "Data packets sent again"},
    {"timeouts", &Counters::timeouts, "Expiries of a retransmission timer"},
    {"trims", &Counters::trims, "Packets cut down to their headers"},
    {"drops", &Counters::drops, "Packets lost whole, for any of the six causes below"},
    {"ecn_marks", &Counters::ecn_marks, "Packets marked by a switch"},
    {"pfc_pauses", &Counters::pfc_pauses, "Pauses that a switch asked for"},
    {"out_of_order", &Counters::out_of_order, "Data packets that reached a NIC after a later one"},
    {"queue_drops", &Counters::queue_drops, "Packets that found their queue full"},
    {"fault_drops", &Counters::fault_drops, "Packets lost on a faulty link"},
    {"corrupt_drops", &Counters::corrupt_drops, "Packets that failed the receiver's iCRC"},
    {"no_route_drops", &Counters::no_route_drops, "Packets for which a switch had no route"},
    {"watchdog_drops", &Counters::watchdog_drops,
     "Packets dropped by the watchdog of a port that was held up"},
    {"reassembly_drops", &Counters::reassembly_drops,
     "Packets and cells that could not be put together in time"},
    {"duplicates", &Counters::duplicates, "Data packets that had arrived before"},
    {"discarded", &Counters::discarded, "Data packets that reached a RoCE NIC too far ahead for it to keep"},
    {"cnps", &Counters::cnps, "Congestion notifications that RoCE NICs sent"},
    {"control_packets", &Counters::control_packets, "Packets other than data that NICs sent"},
    {"probes", &Counters::probes, "Reliability probes and EV probes"},
    {"evs_retired", &Counters::evs_retired, "EVs taken out of use after a loss"},
    {"evs_restored", &Counters::evs_restored, "Retired EVs found to work again"},
    {"port_status_updates", &Counters::port_status_updates, "Port status updates sent"},
    {"data_packet_hops", &Counters::data_packet_hops, "Links crossed by untrimmed data packets"},
    {"packets_sent", &Counters::packets_sent,
     "Packets of every kind that were made, pauses and credits included"},
    {"packets_delivered", &Counters::packets_delivered, "Those of them that reached their destination"},
    {"packets_in_flight", &Counters::packets_in_flight, "Packets on a link or in a queue when the run ended"},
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
