#include "device/net/nic.h"

#include <algorithm>
#include <set>

#include "core/error.h"
#include "device/net/timestamps.h"

namespace weft::net {
namespace {

constexpr std::uint32_t kFirstQpNumber = 0x10;
constexpr unsigned kSlotShift = 16;

// In a larger batch more packets share an EV, and the packets of one EV pass through the kernel together.
constexpr std::uint32_t kPacketsPerStep = 128;
// Timers are postponed while a socket has unread packets, which may be the answers that they wait for. The
// limit keeps a flood from stopping the timers.
constexpr std::uint32_t kMostPostponements = 32;
// A device must stop before its clock reaches Time::never(), which is a little later than this.
constexpr Time kLongestLife = Time::seconds(std::int64_t{25} * 24 * 3600);

bool is_unsupported_request(const wire::Decoded& packet) {
  return packet.verdict == wire::Verdict::kReservedOpcode && packet.icrc_ok.value_or(false) &&
         !wire::is_rc_response(packet.transport.bth.opcode);
}

}  // namespace

Nic::Nic(Options options, std::unique_ptr<Backend> backend)
    : options_(std::move(options)),
      ports_(options_, std::move(backend)),
      load_(attachment().receive_buffer),
      probes_sent_(static_cast<std::uint16_t>(secret_bits())) {}

Remote Nic::locate(const Address& first, std::uint32_t qp_number) const {
  Remote remote{.slot = static_cast<std::uint8_t>(attachment().slot ? qp_number >> kSlotShift : 0)};
  const std::vector<Attachment::Port>& own = attachment().ports;
  for (std::size_t plane = 0; plane < own.size(); ++plane) {
    remote.addresses[plane] = first.moved(own[0].address, own[plane].address);
  }
  return remote;
}

bool Nic::reaches(const Remote& remote) const {
  return std::all_of(remote.addresses.begin(), remote.addresses.begin() + ports_.count(),
                     [&](const Address& address) { return ports_.backend().paths_to(address) != 0; });
}

QueuePair& Nic::create_qp(Domain domain, Listener listener) {
  if (qps_.size() == kMostQps) throw std::system_error(ENOMEM, std::generic_category(), "too many QPs");
  std::uint32_t number = 0;
  while (number < kFirstQpNumber || qps_.contains(number)) {
    number = std::uint32_t{attachment().slot.value_or(0)} << kSlotShift | secret_bits() >> kSlotShift;
  }
  auto made = std::make_unique<QueuePair>(
      QpContext{options_, clock_, load_, ports_, memory_, domain, std::move(listener), number});
  if (halted_) made->fail();
  return *(qps_[number] = std::move(made));
}

void Nic::destroy_qp(QueuePair& qp) {
  std::erase(active_, &qp);
  qps_.erase(qp.number());
  const auto is_gone = [](const auto& entry) { return entry.second.expired(); };
  std::erase_if(peers_, is_gone);
  std::erase_if(peers_by_address_, is_gone);
}

void Nic::connect(QueuePair& qp, const ReceiveSetup& setup) {
  ensure(reaches(setup.peer) && setup.mtu <= attachment().mtu, "a QP's packets can be sent");
  std::shared_ptr<Peer> peer = peers_[setup.peer].lock();
  if (!peer) {
    peer = std::make_shared<Peer>(ports_, setup.peer, options_.dscps, options_.base_rtt + kHostDelay);
    peers_[setup.peer] = peer;
    for (const Address& address :
         std::set(setup.peer.addresses.begin(), setup.peer.addresses.begin() + ports_.count()))
      peers_by_address_.emplace(address, peer);
  }
  qp.start_receiving(setup, std::move(peer));
  if (halted_) qp.fail();
}

void Nic::activate(QueuePair& qp) {
  step_due_ = true;
  if (!std::exchange(qp.is_active_, true)) active_.push_back(&qp);
}

void Nic::post_write(QueuePair& qp, WriteRequest request) {
  qp.post_write(now(), std::move(request));
  if (qp.failed()) return qp.report(now());
  activate(qp);
}

void Nic::post_receive(QueuePair& qp, std::uint64_t id) {
  qp.post_receive(id);
  if (qp.failed()) qp.report(now());
}

void Nic::fail(QueuePair& qp) {
  qp.fail();
  qp.report(now());
}

void Nic::halt() {
  halted_ = true;
  for (const auto& [number, qp] : qps_) fail(*qp);
  for (Service* const service : services_) service->serve(now());
}

void Nic::send_datagram(const Remote& to, Ev ev, wire::ByteView bytes) {
  const wire::Transport transport{{.dqp = kManagementQp},
                                  wire::Write{.dmalen = static_cast<std::uint32_t>(bytes.size())}};
  ports_.send(now(), {to, ev, options_.dscps.control, transport, bytes});
  step_due_ = true;
}

void Nic::enable_ports(PlaneMask enabled) {
  const PlaneMask before = ports_.up();
  ports_.set_enabled(enabled);
  ports_may_have_changed(before);
}

void Nic::ports_may_have_changed(PlaneMask before) {
  if (ports_.up() == before) return;
  for (const auto& [number, qp] : qps_) {
    if (qp->sender() == nullptr) continue;
    qp->sender()->handle_local_ports(now());
    activate(*qp);
  }
  if (port_listener_) port_listener_(before, ports_.up());
}

std::optional<std::uint16_t> Nic::send_probe(const Remote& to, Ev ev, std::uint8_t dscp,
                                             ProbeAnswered answered) {
  const auto id = static_cast<std::uint16_t>(++probes_sent_ | kApplicationProbe);
  if (!probes_.emplace(id, SentProbe{to.addresses[ev.plane()], now(), std::move(answered)}).second) {
    return std::nullopt;
  }
  ports_.send(now(), {to, ev, dscp, endpoint_request({mrc::EndpointOp::kEvProbe, id}, attachment())});
  step_due_ = true;
  return id;
}

bool Nic::handle_endpoint_request(const Arrival& arrival, const wire::EndpointRequest& header) {
  const mrc::EndpointRequest request = wire::from_wire(arrival.packet.transport.bth, header);
  Remote from{.slot = attachment().slot ? header.vendor_info : std::uint8_t{0}};
  from.addresses.fill(arrival.source());
  if (request.op > mrc::EndpointOp::kEvProbe || !reaches(from)) return false;
  if (request.op == mrc::EndpointOp::kPortStatus) {
    for (const auto& [number, qp] : qps_) {
      if (qp->peer() == nullptr || !qp->peer()->sent(arrival) || qp->peer()->remote().slot != from.slot)
        continue;
      peers_.at(qp->peer()->remote()).lock()->note_ports(request.ports);
      if (qp->sender() == nullptr) continue;
      qp->sender()->handle_port_status(request);
      activate(*qp);
    }
  }
  // Where no path back is known to work, each attempt gets another.
  const Ev back =
      attachment().mirrored ? arrival.ev : Ev(arrival.ev.plane(), bits_below(mix(request.id), Ev::kMaxPaths));
  wire::Transport response = wire::to_wire(mrc::EndpointResponse{request.op, request.id});
  std::get<wire::EndpointResponse>(response.body).tx_timestamp =
      answer_to(header.timestamp, now() - arrival.now);
  ports_.send(arrival.now, {from, back, options_.dscps.control, response});
  return true;
}

bool Nic::handle_endpoint_response(const Arrival& arrival, const wire::EndpointResponse& header) {
  const mrc::EndpointResponse response = wire::from_wire(arrival.packet.transport.bth, header);
  if (response.op == mrc::EndpointOp::kEvProbe && (response.id & kApplicationProbe) != 0) {
    const auto probe = probes_.find(response.id);
    if (probe == probes_.end() || probe->second.to != arrival.source()) return false;
    if (const auto answered = std::exchange(probe->second.answered, nullptr)) {
      answered(arrival.ev.plane(), arrival.now - probe->second.sent);
    }
    return true;
  }
  // Several devices may share an address, and a response does not say which one sent it. Each peer therefore
  // checks whether the response's id is one of its own.
  for (auto [next, end] = peers_by_address_.equal_range(arrival.source()); next != end; ++next) {
    if (const auto peer = next->second.lock(); peer && peer->sent(arrival)) peer->handle_response(response);
  }
  return true;
}

bool Nic::handle(const Arrival& arrival) {
  const auto& [bth, body] = arrival.packet.transport;
  const auto* const request = std::get_if<wire::EndpointRequest>(&body);
  const auto* const response = std::get_if<wire::EndpointResponse>(&body);
  if (request != nullptr || response != nullptr) {
    if (bth.dqp != wire::kEndpointQp || arrival.packet.trimmed) return false;
    return request != nullptr ? handle_endpoint_request(arrival, *request)
                              : handle_endpoint_response(arrival, *response);
  }
  if (bth.dqp == kManagementQp) {
    return arrival.packet.intact() &&
           std::ranges::any_of(services_, [&](Service* each) { return each->handle_datagram(arrival); });
  }
  const auto qp = qps_.find(bth.dqp);
  if (qp == qps_.end() || !qp->second->handle(arrival)) return false;
  activate(*qp->second);
  return true;
}

bool Nic::receive(std::uint32_t plane) {
  const bool enabled = (ports_.enabled() & plane_bit(plane)) != 0;
  const bool backlogged = (backlogged_ & plane_bit(plane)) != 0;
  load_.note_fill(plane, backlogged ? receive_buffer_fill(attachment().ports[plane].fd) : 0);
  std::optional<Time> read_at;
  return ports_.backend().receive(plane, [&](const wire::Decoded& packet) {
    if (!enabled) return;
    if (!read_at) read_at = now();
    const Ev named = Ev::from_bits(static_cast<std::uint16_t>(wire::ev_in(packet.envelope.entropy())));
    if (packet.verdict != wire::Verdict::kMrc) {
      ++drops_.malformed;
      if (is_unsupported_request(packet)) handle({*read_at, packet, Ev(plane, named.path())});
    } else if (!packet.trimmed && !packet.intact()) {
      ++drops_.bad_icrc;
    } else if (!handle({*read_at, packet, Ev(plane, named.path())})) {
      ++drops_.unexpected;
    }
  });
}

// The QPs take turns, one EV each.
std::uint32_t Nic::transmit(Time now) {
  std::uint32_t sent = 0;
  for (std::size_t untried = active_.size(); untried > 0 && sent < kPacketsPerStep; --untried) {
    Sender* const sender = active_[++turn_ % active_.size()]->sender();
    const std::uint32_t packets = sender == nullptr ? 0 : sender->transmit(now);
    if (packets == 0) continue;
    sent += packets;
    untried = active_.size() + 1;
  }
  return sent;
}

void Nic::step(PlaneMask readable, bool links_changed) {
  if (links_changed) {
    const PlaneMask before = ports_.up();
    ports_.refresh_links();
    ports_may_have_changed(before);
  }
  PlaneMask backlogged = 0;
  for (std::uint32_t plane = 0; plane < ports_.count(); ++plane) {
    if ((readable & plane_bit(plane)) != 0 && receive(plane)) backlogged |= plane_bit(plane);
  }
  backlogged_ = backlogged;
  const Time time = now();
  if (time > kLongestLife) throw std::runtime_error("a device stays open for at most 25 days");
  if (backlogged == 0 || ++postponed_timers_ > kMostPostponements) {
    postponed_timers_ = 0;
    for (QueuePair* const qp : active_) {
      if (qp->sender() != nullptr) qp->sender()->handle_timer(time);
    }
  }
  transmit(time);
  // The acknowledgement leaves first, since the application may exit on hearing of a completion.
  ports_.backend().flush();
  report(time);
}

std::uint32_t Nic::send_posted() {
  const Time time = now();
  const std::uint32_t sent = transmit(time);
  ports_.backend().flush();
  report(time);
  return sent;
}

void Nic::report(Time now) {
  std::erase_if(active_, [&](QueuePair* qp) {
    qp->report(now);
    qp->is_active_ = qp->sender() != nullptr && qp->sender()->outstanding() != 0;
    return !qp->is_active_;
  });
  step_due_ = false;
  for (Service* const service : services_) service->serve(now);
}

Time Nic::next_deadline() const {
  const Time time = now();
  if (step_due_) return time;
  Time deadline = Time::never();
  for (const Service* const service : services_) deadline = std::min(deadline, service->next_deadline());
  for (const QueuePair* const qp : active_) {
    if (qp->sender() != nullptr) deadline = std::min(deadline, qp->sender()->next_deadline(time));
  }
  return deadline;
}

}  // namespace weft::net
