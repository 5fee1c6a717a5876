// What a transport loses beyond fair rates: to congestion, to lossy links, and after a link has died.
// docs/long-runs.md states the model, and docs/validation.md sets it beside packets.
#pragma once

#include <cstdint>

#include "sim/flow/fabric/flow_paths.h"

namespace weft::flow {

// A wait that depends on which packets are lost.
struct Delay {
  Time mean;
  Time doubt;           // by which the model itself may be wrong
  double variance = 0;  // of the draw, in square seconds
};

// What holds an operation back.
struct Contention {
  Time at_nics;    // what its busiest NIC needs
  Time on_links;   // what its slowest link needs, at its fair rate
  Time by_pauses;  // the part of `time` that other traffic's pauses add
  Time on_empty_fabric;
  Time time;                       // of the whole
  bool is_held_in_fabric = false;  // its slowest link joins two switches
  bool has_rivals = false;         // other operations meet it on some link
  bool converges = false;          // many of its senders have one receiver
  bool is_chain = false;
  bool has_faults = false;
  bool is_flow = false;
  bool mixes_with_flows = false;  // it is a flow and its rival is none, or the other way round
  double slowest_path = 1;        // by what factor one of the paths that it sprays over is slowed
  ClassId class_id = kDefaultClass;

  double slowdown() const { return std::max(ratio(on_links, at_nics), 1.0); }
};

class TransportModel {
 public:
  // The setup must outlive this object.
  TransportModel(const sim::Setup& setup, Spread spread);

  const std::vector<std::string_view>& unmodelled() const { return unmodelled_; }

  // The least time of a transfer whose sender has a window.
  Time time_at_window(Bytes size, Time round_trip) const;
  // What full links take beyond their time at fair rates.
  Time congestion_loss(const Contention& contention) const;
  // By what factor a flow of this size, which gets one part in `fan_in` of its receiver's link, slows the
  // links before that one. It is 1 where nothing pauses.
  double slowdown_by_pauses(ClassId id, Bytes size, double fan_in) const;
  // By what share the operation's time may be wrong.
  double uncertainty(const Contention& contention) const;

  // Of one run of an operation whose messages are of this size.
  Delay cost_of_losses(const Route& route, Bytes message) const;
  // For how long a flow that needs `left` goes on sending while nothing is acknowledged.
  Time time_to_send_blind(Time left) const;
  struct Outage {
    Time lasted;  // in which an operation has lost packets
    bool was_cut_off = false;
    bool has_more_to_send = false;  // its sender has not come to the end, or to that of its window
    std::uint32_t tries = 0;        // its earlier recoveries
  };
  // From the end of the outage until the operation goes on.
  Delay recovery(const Outage& outage) const;
  // What a connection takes to find that one of its paths is dead. Zero where the switches find out.
  Delay search_for_live_paths() const;
  // From the first loss of an outage. Time::never() if the transport tries for ever.
  Time gives_up_after() const;

 private:
  // Of a connection, over all its QPs.
  std::optional<Bytes> window() const;
  Time loss_to_contention(const Contention& contention) const;
  Time retry_wait_after(Time lasted) const;
  Time repair_of_gap() const;

  const sim::Setup& setup_;
  const sim::TransportSettings& transport_;
  bool repairs_by_probes_;
  congestion::Config controller_;
  bool is_hashed_;
  std::vector<std::string_view> unmodelled_;
};

}  // namespace weft::flow
