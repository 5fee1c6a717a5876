#include "network/mrc/peer_link.h"

namespace weft::mrc {

PeerLink::PeerLink(const Config& config, bool mirrored, std::uint64_t random_key)
    : config_(&config), known_to_peer_(first_planes(config.evs.planes)), announced_(known_to_peer_) {
  // A path selector sends no probes, and neither does the responder that it talks to.
  if (!mirrored && config.evs.make_selector == nullptr)
    hashed_ = std::make_unique<Hashed>(Hashed{.random = Random(random_key)});
}

std::optional<Routed<EndpointRequest>> PeerLink::make_request(Time now, Ev arrived_on,
                                                              PlaneMask local_ports) {
  // The protocol does not resend an update, so it is repeated until one is answered.
  if (local_ports != known_to_peer_ && (local_ports != announced_ || now >= next_announcement_)) {
    // Repeats keep their id, so that a late answer to any of them counts.
    if (local_ports != announced_) ++announcement_id_;
    known_to_peer_ = kUnknown;
    announced_ = local_ports;
    next_announcement_ = now + config_->base_rtt * 2;
    return {{{EndpointOp::kPortStatus, announcement_id_, local_ports}, reply_ev(arrived_on)}};
  }
  if (hashed_ && now >= hashed_->next_probe) {
    hashed_->next_probe = now + config_->base_rtt;
    const Ev ev(arrived_on.plane(), hashed_->random.below(Ev::kMaxPaths));
    hashed_->probing[next_probe_id_ % hashed_->probing.size()] = {next_probe_id_, ev};
    return {{{EndpointOp::kEvProbe, next_probe_id_++}, ev}};
  }
  return std::nullopt;
}

void PeerLink::handle_response(const EndpointResponse& response) {
  if (response.op == EndpointOp::kPortStatus) {
    if (response.id == announcement_id_) known_to_peer_ = announced_;
  } else if (hashed_) {
    const auto& probe = hashed_->probing[response.id % hashed_->probing.size()];
    if (probe && probe->message == response.id) hashed_->proven[probe->ev.plane()] = probe->ev;
  }
}

}  // namespace weft::mrc
