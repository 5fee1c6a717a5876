#include "device/net/sender.h"

#include <algorithm>

#include "core/ids.h"
#include "device/net/sockets/system.h"
#include "device/net/timestamps.h"
#include "network/congestion/nscc.h"

namespace weft::net {
namespace {

// What NSCC's constants are scaled for when nobody says how fast the links are.
constexpr Rate kAssumedRate = Rate::gbps(10);
// A busy machine keeps a thread waiting for some milliseconds. Most losses are found well before this.
constexpr Time kShortestTimeout = Time::ms(10);
// So that a process which was suspended does not give up on its peer the moment it runs again.
constexpr std::uint32_t kTimeoutsBeforeGivingUp = 3;

void apply(const EvChoice& choice, mrc::EvConfig& evs) {
  evs = {evs.planes, choice.per_plane * evs.planes, std::max(1U, choice.min_active), 0, choice.denied};
  for (std::uint32_t plane = 0; plane < evs.planes; ++plane) {
    if (std::ranges::count(choice.denied, plane, &Ev::plane) == choice.per_plane) {
      evs.denied_planes |= plane_bit(plane);
    }
  }
}

Rate line_rate(const Options& options) {
  return options.rate ? *options.rate * options.planes() : kAssumedRate;
}

// The specification names the two ends in either order.
bool names_pair(const auto& header, wire::QpPair qps) {
  return (header.spdcid == qps.spdcid() && header.dpdcid == qps.dpdcid()) ||
         (header.spdcid == qps.dpdcid() && header.dpdcid == qps.spdcid());
}

}  // namespace

congestion::NsccConfig usual_nscc(const Options& options, const Attachment& attachment, std::uint32_t mtu) {
  const Rate rate = line_rate(options);
  const Time covered = options.base_rtt + kHostDelay * 3;
  // The peer's socket buffer is taken to be like ours. The kernel charges a packet about twice its size.
  const Bytes window = std::min(rate.bytes_in(covered).scaled(1.5), attachment.receive_buffer / 3);
  congestion::NsccConfig config = congestion::NsccConfig::derive(
      rate, options.base_rtt, Bytes(mtu), options.trims(),
      options.target_delay.value_or(covered.scaled(0.75)), options.max_window.value_or(window));
  config.learns_base_rtt = false;
  return config;
}

Sender::Sender(QpContext& qp, const SendSetup& setup, Time now)
    : qp_(&qp),
      has_own_retries_(setup.retries.has_value()),
      dscp_(setup.dscp.value_or(qp.options.trims() && setup.trimmable ? qp.options.dscps.trimmable
                                                                      : qp.options.dscps.no_trim)),
      config_(make_config(setup)),
      requestor_(
          config_, setup.first_psn,
          setup.evs ? setup.evs->per_plane : qp.ports.backend().paths_to(qp.peer->remote().addresses[0]),
          secret_bits(), now),
      delivered_(requestor_.first_missing()) {
  handle_local_ports(now);
  if (setup.evs) values_ = setup.evs->values;
  if (const auto ports = qp.peer->ports()) requestor_.assume_peer_ports(*ports);
}

mrc::Config Sender::make_config(const SendSetup& setup) const {
  const Attachment& attachment = qp_->ports.attachment();
  const std::uint32_t planes = qp_->ports.count();
  const std::uint32_t evs = planes * std::min(qp_->options.evs_per_plane(), attachment.most_evs_per_plane);
  mrc::Config config{.mtu = qp_->mtu,
                     .window_packets = setup.mpr * mrc::kPacketsPerMpr,
                     .max_immediates = setup.max_immediates,
                     .sack_threshold = sack_threshold(attachment, qp_->mtu),
                     .base_rtt = qp_->options.base_rtt + kHostDelay,
                     .timeout = std::max(setup.least_timeout, kShortestTimeout),
                     .host_delay = kHostDelay,
                     .evs = {planes, evs, std::max(1U, evs / 32)}};
  // Less than a burst costs the hosts as much, so a window that their own delays have shrunk would never
  // grow.
  if (attachment.packets_per_ev > 1 && !qp_->options.max_window && !setup.nscc)
    config.least_window = config.sack_threshold;
  if (setup.evs) apply(*setup.evs, config.evs);
  if (setup.retries) {
    config.linear_retries = setup.retries->linear;
    config.exponential_retries = setup.retries->exponential;
  }
  if (setup.congestion_control)
    config.congestion =
        congestion::nscc_with(setup.nscc.value_or(usual_nscc(qp_->options, attachment, qp_->mtu)));
  config.congestion.line_rate = line_rate(qp_->options);
  return config;
}

void Sender::post(Time now, WriteRequest request) {
  if (requests_.empty()) {
    progress_at_ = now;
    note_progress(now);
  }
  const bool bad_key = std::ranges::any_of(request.segments, [&](const Segment& segment) {
    return segment.length != 0 && qp_->memory.find(segment, qp_->domain, Memory::Use::kLocalRead) == nullptr;
  });
  held_ = held_ || bad_key;
  if (!held_) {
    requestor_.post({completed_ + requests_.size(), request.remote_address,
                     static_cast<std::uint32_t>(request.length()), request.immediate});
  }
  requests_.push_back({std::move(request), bad_key && !failed()});
}

// Empty if the memory has been deregistered since.
std::optional<wire::ByteView> Sender::payload_of(const WriteRequest& request, const mrc::Write& packet) {
  std::uint64_t offset = packet.address - request.remote_address;
  if (request.segments.empty()) return wire::ByteView(request.bytes).subspan(offset, packet.payload);
  gathered_.clear();
  for (const Segment& segment : request.segments) {
    if (offset >= segment.length) {
      offset -= segment.length;
      continue;
    }
    const std::uint8_t* const first = qp_->memory.find(segment, qp_->domain, Memory::Use::kLocalRead);
    if (first == nullptr) return std::nullopt;
    const wire::ByteView part(first + offset,
                              std::min(segment.length - offset, packet.payload - gathered_.size()));
    if (part.size() == packet.payload) return part;
    gathered_.insert(gathered_.end(), part.begin(), part.end());
    if (gathered_.size() == packet.payload) break;
    offset = 0;
  }
  return gathered_;
}

std::uint32_t Sender::transmit(Time now) {
  if (!requestor_.ready()) return 0;
  const PlaneMask room = qp_->ports.with_room(now) & requestor_.planes();
  if (room == 0) return 0;
  const mrc::Transmission first = requestor_.poll_transmit(now, room);
  if (!send(now, first)) return 0;
  std::uint32_t sent = 1;
  const std::uint32_t most = first.write.retransmission ? 1 : qp_->ports.attachment().packets_per_ev;
  while (sent < most && requestor_.ready() && requestor_.next_is_plain() &&
         send(now, requestor_.poll_plain_on(now, first.ev))) {
    ++sent;
  }
  return sent;
}

const EvValue* Sender::value_of(Ev ev) const {
  const auto found = values_.find(ev);
  return found == values_.end() ? nullptr : &found->second;
}

std::optional<Ev> Sender::echoed_ev(const Arrival& arrival, std::uint32_t entropy) const {
  if (values_.empty() || values_.begin()->second.route) return qp_->ports.backend().echoed_ev(entropy);
  // A value that is only a port comes back with whatever flow label the kernel gave it.
  const auto found = std::ranges::find_if(values_, [&](const auto& entry) {
    const std::uint32_t own = entry.second.entropy;
    return entry.first.plane() == arrival.ev.plane() && (own == entropy || own == (entropy & 0xFFFF));
  });
  return found == values_.end() ? std::nullopt : std::optional(found->first);
}

bool Sender::send(Time now, const mrc::Transmission& packet) {
  const auto& [write, ev, index] = packet;
  Request& request = requests_[index - completed_];
  const std::optional<wire::ByteView> payload = payload_of(request.write, write);
  if (!payload) {
    request.bad_key = true;
    fail();
    return false;
  }
  wire::Transport transport = wire::to_wire(write, qps(), index_of(request.write.remote_key));
  transport.bth.se = write.has_immediate && request.write.solicited;
  transport.bth.ts = qp_->options.timestamps;
  if (transport.bth.ts) std::get<wire::Write>(transport.body).timestamp = timestamp_at(now);
  qp_->ports.send(now, {qp_->peer->remote(), ev, dscp_, transport, *payload,
                        payload->data() != gathered_.data(), value_of(ev)});

  Counters& counters = qp_->statistics.counters;
  PlaneStatistics& plane = qp_->statistics.planes[ev.plane()];
  ++(write.retransmission ? counters.retransmits : counters.data_packets);
  ++(write.retransmission ? plane.retransmits : plane.data_packets);
  return true;
}

void Sender::handle_answer(const Arrival& arrival) {
  const auto& [bth, body] = arrival.packet.transport;
  if (const auto* const sack = std::get_if<wire::Sack>(&body)) handle_sack(arrival, *sack);
  if (const auto* const nack = std::get_if<wire::Nack>(&body)) handle_nack(arrival, *nack);
  if (const auto* const ack = std::get_if<wire::Ack>(&body)) {
    requestor_.handle_ack(arrival.now, wire::from_wire(bth, *ack));
  }
  if (std::exchange(delivered_, requestor_.first_missing()) != requestor_.first_missing())
    note_progress(arrival.now);
}

mrc::Timing Sender::timing_of(Time now, const wire::Sack& sack) const {
  if (!qp_->options.timestamps)
    return {.service = qp_->features.service_time ? kTimestampUnit * sack.tx_timestamp : Time()};
  const auto units = static_cast<std::uint16_t>(timestamp_at(now).tx_timestamp - sack.tx_timestamp);
  return {.reflected = kTimestampUnit * units, .span = kTimestampSpan};
}

void Sender::handle_sack(const Arrival& arrival, const wire::Sack& sack) {
  const std::optional<Ev> ev = echoed_ev(arrival, sack.entropy);
  if (!ev || !names_pair(sack, qps())) return;
  Counters& counters = qp_->statistics.counters;
  if (sack.m == wire::PathAdvice::kSkipOnce) {
    ++counters.ecn_marks;
    ++qp_->statistics.planes[ev->plane()].ecn_marks;
  }
  const std::uint64_t changes = counters.evs_retired + counters.evs_restored;
  // SACKs overtake each other, so only one that is not behind may change the range.
  if (qp_->features.dynamic_mpr && sack.mpr != 0 && sack.cack_psn - psn_of(requestor_.first_missing()) >= 0)
    config_.window_packets = sack.mpr * mrc::kPacketsPerMpr;
  const mrc::Timing timing = timing_of(arrival.now, sack);
  requestor_.handle_sack(arrival.now, wire::from_wire(arrival.packet.transport.bth, sack, *ev), counters,
                         &timing);
  evs_changed_ = evs_changed_ || counters.evs_retired + counters.evs_restored != changes;
}

void Sender::handle_nack(const Arrival& arrival, const wire::Nack& nack) {
  const std::optional<Ev> ev = echoed_ev(arrival, nack.entropy);
  if (!ev || !names_pair(nack, qps())) return;
  if (wire::is_trim(nack.nack_reason)) {
    ++qp_->statistics.counters.trims;
    ++qp_->statistics.planes[ev->plane()].trims;
  }
  requestor_.handle_nack(arrival.now, wire::from_wire(arrival.packet.transport.bth, nack, *ev));
}

void Sender::handle_port_status(const mrc::EndpointRequest& update) {
  requestor_.handle_port_status(update);
  evs_changed_ = true;
}

void Sender::handle_local_ports(Time now) {
  requestor_.handle_local_ports(now, qp_->ports.up());
  evs_changed_ = true;
}

void Sender::change_evs(Time now, const EvChoice& choice, std::optional<Ev> revived) {
  std::vector<Ev> bad = evs().assumed_bad();
  std::erase(bad, revived);
  // An EV that the controller denies is not reported as bad, since that says nothing of its path's health.
  std::erase_if(reported_bad_, [&](Ev ev) { return std::ranges::count(choice.denied, ev) != 0; });
  apply(choice, config_.evs);
  requestor_.replace_evs(now, choice.per_plane, secret_bits(), bad);
  evs_changed_ = true;
}

void Sender::note_progress(Time now) {
  qp_->statistics.longest_stall = std::max(qp_->statistics.longest_stall, now - progress_at_);
  progress_at_ = now;
  timeouts_since_progress_ = 0;
  send_errors_at_progress_ = qp_->ports.backend().send_errors().count;
}

Time Sender::give_up_at() const {
  if (has_own_retries_ || timeouts_since_progress_ < kTimeoutsBeforeGivingUp || failed())
    return Time::never();
  return progress_at_ + qp_->options.peer_timeout;
}

void Sender::handle_timer(Time now) {
  if (now >= give_up_at()) return requestor_.fail(Status::kRetriesExceeded);
  if (now < requestor_.next_deadline()) return;
  Counters& counters = qp_->statistics.counters;
  const std::uint64_t timeouts = counters.timeouts;
  requestor_.handle_timeout(now, counters);
  if (counters.timeouts != timeouts) ++timeouts_since_progress_;
  while (const auto probe = requestor_.poll_probe(now, counters)) {
    ++counters.probes;
    ++counters.control_packets;
    const std::uint8_t dscp = probe->urgent ? qp_->options.dscps.control : dscp_;
    qp_->ports.send(now, {qp_->peer->remote(),
                          probe->ev,
                          dscp,
                          wire::to_wire(probe->message, qps()),
                          {},
                          false,
                          value_of(probe->ev)});
    evs_changed_ = true;
  }
}

Time Sender::next_deadline(Time now) const {
  const Time timer = std::min(requestor_.next_deadline(), give_up_at());
  if (!requestor_.ready()) return timer;
  if ((qp_->ports.with_room(now) & requestor_.planes()) != 0) return now;
  return std::min(timer, qp_->ports.next_room(requestor_.planes()));
}

void Sender::fail() {
  if (!failed()) requestor_.fail(Status::kFlushed);
}

void Sender::complete(Status status) {
  const Request& request = requests_.front();
  if (request.bad_key) status = Status::kLocalProtectionError;
  if (request.write.signaled || status != Status::kSuccess) {
    const SendErrors errors = qp_->ports.backend().send_errors();
    const bool was_refused = status == Status::kRetriesExceeded && errors.count != send_errors_at_progress_;
    qp_->listener.completed({.id = request.write.id,
                             .status = status,
                             .length = static_cast<std::uint32_t>(request.write.length()),
                             .send_error = was_refused ? errors.latest : 0});
  }
  requests_.pop_front();
  ++completed_;
}

void Sender::report(Time now) {
  while (const auto completion = requestor_.poll_completion()) {
    complete(completion->status);
    note_progress(now);
  }
  if (held_ && requestor_.idle()) {
    fail();
    while (!requests_.empty()) complete(Status::kFlushed);
  }
  if (std::exchange(evs_changed_, false) && qp_->listener.ev_changed) report_evs();
}

void Sender::report_evs() {
  const std::vector<Ev> before = std::exchange(reported_bad_, evs().assumed_bad());
  for (const Ev ev : before) {
    if (std::ranges::count(reported_bad_, ev) == 0) qp_->listener.ev_changed(ev, false);
  }
  for (const Ev ev : reported_bad_) {
    if (std::ranges::count(before, ev) == 0) qp_->listener.ev_changed(ev, true);
  }
}

}  // namespace weft::net
