#include "device/net/peer.h"

#include "device/net/sockets/system.h"
#include "network/wire/messages.h"

namespace weft::net {

wire::Transport endpoint_request(const mrc::EndpointRequest& request, const Attachment& from) {
  wire::Transport transport = wire::to_wire(request);
  std::get<wire::EndpointRequest>(transport.body).vendor_info = from.slot.value_or(0);
  return transport;
}

Peer::Peer(Ports& ports, const Remote& remote, const wire::Dscps& dscps, Time base_rtt)
    : ports_(&ports),
      remote_(remote),
      control_dscp_(dscps.control),
      config_{.base_rtt = base_rtt, .evs = {.planes = ports.count()}},
      link_(config_, ports.attachment().mirrored, secret_bits()) {}

void Peer::reply(const Arrival& arrival, const wire::Transport& answer) {
  ports_->send(arrival.now, {remote_, link_.reply_ev(arrival.ev), control_dscp_, answer});
}

void Peer::keep_in_touch(const Arrival& arrival, Counters& counters) {
  while (auto request = link_.poll_request(arrival.now, arrival.ev, ports_->up())) {
    mrc::EndpointRequest& message = request->message;
    if (message.op == mrc::EndpointOp::kEvProbe) {
      last_probe_id_ = message.id;
      message.id %= kApplicationProbe;
    }
    ++(message.op == mrc::EndpointOp::kEvProbe ? counters.probes : counters.port_status_updates);
    ++counters.control_packets;
    ports_->send(arrival.now,
                 {remote_, request->ev, control_dscp_, endpoint_request(message, ports_->attachment())});
  }
}

void Peer::handle_response(mrc::EndpointResponse response) {
  if (response.op == mrc::EndpointOp::kEvProbe) response.id |= last_probe_id_ & kApplicationProbe;
  link_.handle_response(response);
}

}  // namespace weft::net
