// What a responder does for a peer besides answering it (MRC sections 7.4.7 and 11.2): it keeps its replies
// on paths that work, and tells the peer which of its ports do. Both happen as the peer's packets arrive, so
// an idle peer costs nothing and is brought up to date by its next packet.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>

#include "core/random.h"
#include "network/mrc/config.h"
#include "network/mrc/messages.h"

namespace weft::mrc {

class PeerLink {
 public:
  // With `mirrored` paths an EV names the same links in both directions, as it does unless switches hash it.
  PeerLink(const Config& config, bool mirrored, std::uint64_t random_key);

  // The EV on which to answer a packet that came on `arrived_on`. Its mirror image has only just worked;
  // where there is none, it is the EV of that plane on which a probe last came back.
  Ev reply_ev(Ev arrived_on) const {
    if (!hashed_) return arrived_on;
    return hashed_->proven[arrived_on.plane()].value_or(arrived_on);
  }

  // Poll until empty after each packet from the peer.
  std::optional<Routed<EndpointRequest>> poll_request(Time now, Ev arrived_on, PlaneMask local_ports) {
    if (is_quiet(local_ports)) return std::nullopt;
    return make_request(now, arrived_on, local_ports);
  }
  // Then there is nothing to poll for.
  bool is_quiet(PlaneMask local_ports) const { return local_ports == known_to_peer_ && !hashed_; }

  // For a new connection, whose sender may remember anything or nothing of our ports.
  void announce_again() { announced_ = known_to_peer_ = kUnknown; }

  void handle_response(const EndpointResponse& response);

 private:
  static constexpr PlaneMask kUnknown = ~PlaneMask{0};

  struct Hashed {
    Random random;
    std::array<std::optional<Ev>, kMaxPlanes> proven;
    std::array<std::optional<Routed<std::uint16_t>>, 4> probing;  // the latest probes, with their ids
    Time next_probe;
  };

  std::optional<Routed<EndpointRequest>> make_request(Time now, Ev arrived_on, PlaneMask local_ports);

  const Config* config_;
  std::unique_ptr<Hashed> hashed_;
  PlaneMask known_to_peer_;  // kUnknown while an update is on its way
  PlaneMask announced_;
  Time next_announcement_;
  std::uint16_t next_probe_id_ = 0;
  std::uint16_t announcement_id_ = 0;
};

}  // namespace weft::mrc
