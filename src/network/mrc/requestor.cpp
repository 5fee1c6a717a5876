#include "network/mrc/requestor.h"

#include <algorithm>
#include <limits>

namespace weft::mrc {
namespace {

static_assert(Write{}.nominal_bytes() == congestion::kNominalOverhead);

constexpr std::int64_t kNoLimit = std::numeric_limits<std::int64_t>::max() / 2;

// Of all its packets.
std::int64_t nominal_size(const WorkRequest& request, std::uint32_t mtu) {
  const std::uint32_t before_last = request.length == 0 ? 0 : (request.length - 1) / mtu;
  const Write last{.payload = static_cast<std::uint16_t>(request.length - before_last * mtu),
                   .has_immediate = request.immediate.has_value()};
  return std::int64_t{before_last} * (mtu + congestion::kNominalOverhead) + last.nominal_bytes();
}

// The part of a round trip that was not the responder's. `stored` is zero if the sender's records leave it
// open.
Time in_network(Time stored, const Timing& timing) {
  if (stored < timing.span) return stored == Time() ? timing.reflected : std::min(stored, timing.reflected);
  return timing.service < stored ? stored - timing.service : stored;
}

CompletionStatus status_of(Syndrome syndrome) {
  if (syndrome == Syndrome::kInvalidRequest) return CompletionStatus::kRemoteInvalidRequest;
  if (syndrome == Syndrome::kRemoteAccessError) return CompletionStatus::kRemoteAccessError;
  return CompletionStatus::kRemoteOperationError;
}

}  // namespace

Requestor::Requestor(const Config& config, Psn first_psn, std::uint64_t paths, std::uint64_t random_key,
                     Time now)
    : config_(&config),
      board_(first_psn.value()),
      queue_(first_psn.value(), config.mtu, config.max_immediates),
      send_limit_(first_psn.value()),
      acknowledged_(first_psn.value()),
      window_bytes_(kNoLimit),
      timers_(config),
      evs_(config, paths, random_key) {
  if (const auto make = config.congestion.make_controller) controller_ = make(config.congestion, now);
  if (config.congestion.needs_credits)
    credit_ = std::make_unique<congestion::CreditAccount>(config.congestion);
  if (const auto make = config.evs.make_selector)
    selector_ =
        make({config.evs.planes, std::max(config.evs.active / config.evs.planes, 1U), mix(random_key)});
}

std::optional<Bytes> Requestor::window() const {
  if (!config_->congestion.gives_window) return std::nullopt;
  return Bytes(static_cast<std::int64_t>(controller_->window()));
}

std::optional<Rate> Requestor::rate(Time now) const {
  return config_->congestion.gives_rate ? std::optional(controller_->rate(now)) : std::nullopt;
}

void Requestor::post(const WorkRequest& request) {
  queue_.post(request);
  if (credit_) credit_->on_post(nominal_size(request, config_->mtu));
  update_window();
}

void Requestor::reserve_window() {
  const Sequence posted = send_limit_ - first_missing();
  board_.reserve(
      static_cast<std::uint32_t>(std::max<Sequence>(0, std::min(window_bytes_ / config_->mtu, posted))));
}

// ---- Sending

Transmission Requestor::make_packet(Sequence sequence, Ev ev) {
  const SendQueue::Message& message = queue_.message_of(sequence);
  return {queue_.packet(message, sequence), ev, message.request.id};
}

Transmission Requestor::poll_transmit(Time now, PlaneMask free_ports) {
  const PlaneMask among = free_ports & evs_.planes();
  if (ack_retry_due_) return poll_ack_retry(now, among);
  if (board_.awaiting_resend() != 0) {
    if (const auto resend = poll_resend(now, among)) return *resend;
  }
  if (board_.all_arrived()) resume(now);
  const Sequence sequence = board_.next();
  Transmission packet =
      make_packet(sequence, wary_packets_ == 0 ? pick_ev(now, among) : ev_after_loss(among));
  if (!config_->congestion.gives_rate && !selector_ && !credit_)
    plain_until_ = queue_.message_of(sequence).end - 1;
  board_.add(now, packet.write.nominal_bytes(), packet.ev);
  finish_transmit(now, sequence, packet.write);
  return packet;
}

void Requestor::resume(Time now) {
  timers_.on_resume(now);
  // A NIC that shares its ports among many QPs gives each only a few packets in flight.
  constexpr Sequence kMostReserved = 32;
  board_.reserve(
      static_cast<std::uint32_t>(std::clamp<Sequence>(send_limit_ - board_.next(), 1, kMostReserved)));
}

// What swallowed the packet may span its plane, and a second loss is left to the timer.
PlaneMask Requestor::planes_for_resend() const {
  const Scoreboard::Record& record = board_.next_resend_record();
  const PlaneMask others = evs_.planes() & ~plane_bit(record.ev.plane());
  if (!record.lost_whole || others == 0) return evs_.planes();
  const std::optional<Ev> proven = overtaken(record.sent()) ? proven_ev(others) : std::nullopt;
  return proven ? plane_bit(proven->plane()) : others;
}

// A plane that the resend must avoid can still take a new packet.
PlaneMask Requestor::planes_while_resending() const {
  return board_.next() < send_limit_ ? evs_.planes() : planes_for_resend();
}

// The EV that delivered last, if it can be used.
std::optional<Ev> Requestor::proven_ev(PlaneMask among) const {
  const std::optional<Ev>& ev = latest_.ev;
  return ev && !selector_ && (among & plane_bit(ev->plane())) != 0 && evs_.state(*ev) == EvState::kGood
             ? ev
             : std::nullopt;
}

Ev Requestor::ev_after_loss(PlaneMask among) {
  --wary_packets_;
  const std::optional<Ev> proven = proven_ev(among);
  return proven ? *proven : evs_.pick(among);
}

// Other EVs may be as dead as the one that lost the packet.
Ev Requestor::ev_for_resend(Time now, const Scoreboard::Record& record, PlaneMask among) {
  const std::optional<Ev> proven = proven_ev(among);
  if (record.lost_whole && overtaken(record.sent()) && proven && *proven != record.ev) return *proven;
  const Ev ev = pick_ev(now, among);
  return ev != record.ev ? ev : pick_ev(now, among);
}

std::optional<Transmission> Requestor::poll_resend(Time now, PlaneMask among) {
  const Sequence sequence = board_.next_resend();
  const Scoreboard::Record& record = *board_.find(sequence);
  among &= planes_for_resend();
  if (among == 0) return std::nullopt;
  const Ev ev = ev_for_resend(now, record, among);
  board_.resend(now, ev);
  Transmission packet = make_packet(sequence, ev);
  packet.write.retransmission = true;
  finish_transmit(now, sequence, packet.write);
  return packet;
}

// The responder will see a duplicate and not count it, so it is not counted as in flight either.
Transmission Requestor::poll_ack_retry(Time now, PlaneMask among) {
  ack_retry_due_ = false;
  Transmission packet = make_packet(queue_.oldest().end - 1, pick_ev(now, among));
  packet.write.retransmission = true;
  packet.write.ack_request = true;
  timers_.await_ack(now);
  deadline_ = std::min(deadline_, ack_deadline());
  return packet;
}

void Requestor::finish_transmit(Time now, Sequence sequence, Write& write) {
  if (credit_) {
    credit_->on_send(now, write.nominal_bytes(), write.retransmission);
    check_credit();
  }
  note_transmit(now, sequence, write);
  if (!config_->congestion.gives_rate && !backoff_.active()) return;
  const Time duration = controller_->on_send(now, write.nominal_bytes());
  pacer_.on_send(now, duration);
  backoff_.on_send(now);
  set_hold(kPaced, resume_at() > now);
  // A slow sender would take many round trips to reach the SACK threshold.
  if (duration * 4 < config_->base_rtt && !backoff_.active()) return;
  write.ack_request = true;
  last_sack_trigger_ = sequence;
}

std::optional<Completion> Requestor::poll_completion() {
  if (queue_.empty()) return std::nullopt;
  Completion completion{queue_.oldest().request.id};
  if (queue_.oldest().end > acknowledged_) {
    if (!error_) return std::nullopt;
    completion.status = std::exchange(*error_, CompletionStatus::kFlushed);
  }
  queue_.pop_oldest();
  if (queue_.empty() && !failed()) {
    board_.shrink();
    evs_.shrink();
    deadline_ = Time::never();
  }
  update_window();
  return completion;
}

Time Requestor::end_of_hold() const {
  return std::min((holds_ & kPaced) != 0 ? resume_at() : Time::never(),
                  (holds_ & kOutOfCredit) != 0 ? credit_->request_due() : Time::never());
}

// ---- Receiver credits

congestion::CreditAccount::Demand Requestor::demand(std::uint32_t senders) const {
  return {board_.awaiting_resend() * config_->congestion.credits.packet,
          controller_ ? controller_->window() : std::numeric_limits<double>::infinity(), senders};
}

std::optional<Routed<congestion::CreditRequest>> Requestor::poll_credit_request(Time now,
                                                                                std::uint32_t senders) {
  if ((holds_ & kOutOfCredit) == 0 || now < credit_->request_due()) return std::nullopt;
  return Routed<congestion::CreditRequest>{credit_->request(now, demand(senders)),
                                           pick_ev(now, evs_.planes())};
}

void Requestor::handle_credit(Time now, congestion::Credit credit) {
  credit_->handle_credit(now, credit);
  check_credit();
}

// ---- Feedback

// Whether it speaks only of packets that were sent.
bool Requestor::plausible(const Sack& sack, Sequence cack) const {
  const Sequence highest_bit = cack + sack.bitmap_offset + 63 - std::countl_zero(sack.bitmap);
  return cack < board_.next() && (sack.bitmap == 0 || highest_bit < board_.next()) &&
         (sack.answers_probe || cack + sack.trigger_offset < board_.next());
}

[[gnu::flatten]] void Requestor::handle_sack(Time now, const Sack& sack, Counters& counters,
                                             const Timing* timing) {
  const Sequence cack = unwrap(sack.cack_psn, board_.arrived().first_missing());
  if (failed() || !plausible(sack, cack)) return;
  timers_.on_feedback(now);

  Time rtt;
  if (!sack.answers_probe) {
    const Sequence trigger = cack + sack.trigger_offset;
    rtt = sample_trigger(now, sack, trigger);
    const auto in_bitmap = static_cast<std::uint32_t>(sack.trigger_offset - sack.bitmap_offset);
    if (trigger > cack && (in_bitmap > 63 || ((sack.bitmap >> in_bitmap) & 1) == 0)) {
      board_.mark_arrived(cack + 1, trigger, 1);
    }
  }
  board_.mark_arrived(cack + 1, cack + sack.bitmap_offset, sack.bitmap);

  if (sack.answers_probe) handle_probe_reply(now, sack, cack, counters);
  if (selector_) [[unlikely]] {
    selector_->on_delivery(sack.entropy, sack.advice != PathAdvice::kNone);
  } else if (sack.advice == PathAdvice::kSkipOnce) {
    evs_.skip(sack.entropy);
  }
  if (sack.advice == PathAdvice::kAlwaysSkip && evs_.retire(now, sack.entropy)) ++counters.evs_retired;
  detect_losses(now, sack, cack);

  if (timing != nullptr && !sack.answers_probe) [[unlikely]] {
    rtt = in_network(rtt, *timing);
  }
  const std::int64_t received = take_received(sack.received_bytes);
  const bool marked = sack.advice == PathAdvice::kSkipOnce;
  if (controller_)
    controller_->on_ack(now, {received, in_flight(), rtt, marked, sack.window_penalty, sack.restore_window});
  if (holds_ != 0 && config_->congestion.needs_every_ack) [[unlikely]] {
    pacer_.wait_at_most_until(
        now + controller_->rate(now).time_for(Bytes(config_->mtu + congestion::kNominalOverhead)));
    set_hold(kPaced, resume_at() > now);
  }
  if (marked) count_as_cnp(now);
  if (backoff_.active() && rtt != Time()) backoff_.on_delivery(rtt, *config_);
  update(now);
}

// MRC has no CNPs. For a controller that needs them, the sender thins out its own signs of congestion as a
// RoCE receiver would.
void Requestor::count_as_cnp(Time now) {
  if (!config_->congestion.needs_cnps || now < next_cnp_at_) return;
  next_cnp_at_ = now + config_->congestion.cnp_interval;
  controller_->on_cnp(now);
}

// The count wraps as PSNs do, and SACKs can overtake each other.
std::int64_t Requestor::take_received(std::uint32_t reported) {
  const std::int32_t ahead = Psn(reported) - psn_of(received_bytes_ / kReceivedBytesUnit);
  const std::int64_t received = std::max(ahead, 0) * kReceivedBytesUnit;
  received_bytes_ += received;
  return received;
}

void Requestor::handle_nack(Time now, const Nack& nack) {
  const Sequence sequence = unwrap(nack.psn, board_.arrived().first_missing());
  if (failed() || sequence >= board_.next()) return;
  if (nack.reason == NackReason::kUnexpectedEvent) return fail(CompletionStatus::kRemoteOperationError);
  timers_.on_feedback(now);
  const bool trimmed = nack.reason == NackReason::kTrimmed || nack.reason == NackReason::kTrimmedLastHop;
  // On the last hop no other path would have done better.
  if (nack.reason == NackReason::kTrimmed && !selector_) evs_.skip(nack.entropy);
  if (nack.reason == NackReason::kTrimmedLastHop) last_hop_trimmed_at_ = now;
  if (trimmed) {
    // A trim shows a full queue before any packet has come through it, and headers have a queue of their own.
    const Time rtt = now - std::min(now, sent_at(sequence, nack.retransmission, nack.entropy));
    timers_.round_trip().add_delay(now, std::max(rtt, round_trip().base() * 3));
  }

  Scoreboard::Record* record = board_.find(sequence);
  const bool current = record != nullptr && !record->awaiting_resend &&
                       !board_.arrived().contains(sequence) && record->ev == nack.entropy &&
                       (record->resends != 0) == nack.retransmission;
  if (current) {
    if (config_->out_of_retries(record->resends)) return fail(CompletionStatus::kRetriesExceeded);
    record->lost_whole = false;
    board_.queue_resend(sequence, nominal_bytes_of(sequence));
    if (controller_ && record->resends <= 1) controller_->on_rtt(now - record->sent());
    if (controller_ && trimmed) handle_trim(now, sequence);
  }
  update(now);
}

void Requestor::handle_trim(Time now, Sequence sequence) {
  controller_->on_trim(now, nominal_bytes_of(sequence), in_flight());
  count_as_cnp(now);
  if (!backoff_.active() && controller_->window() >= config_->congestion.nscc.full_packet * 2) return;
  backoff_.on_trim(now, board_.find(sequence)->sent(), *config_);
}

void Requestor::handle_ack(Time now, const Ack& ack) {
  const Sequence sequence = unwrap(ack.psn, board_.arrived().first_missing());
  const Sequence end = ack.syndrome == Syndrome::kAck ? sequence + 1 : sequence;
  if (failed() || sequence >= board_.next() || end < acknowledged_) return;
  timers_.on_feedback(now);
  board_.mark_arrived(end);
  if (!queue_.empty() && end >= queue_.oldest().end) {
    timers_.on_ack();
    ack_retry_due_ = false;
  }
  acknowledged_ = end;
  if (ack.syndrome != Syndrome::kAck) return fail(status_of(ack.syndrome));
  update(now);
  // A later message may have arrived whole too. The wait for its ACK starts once it is the oldest.
  if (board_.arrived().first_missing() > end) deadline_ = std::min(deadline_, now + round_trip().base());
}

void Requestor::handle_local_ports(Time now, PlaneMask ports) {
  const bool gained = (ports & ~evs_.local_ports()) != 0;
  evs_.set_ports(ports, evs_.peer_ports());
  // A repaired port is reason to try again at once.
  if (gained) timers_.on_feedback(now);
  update(now);
}

void Requestor::handle_port_status(const EndpointRequest& update) {
  if (port_status_id_ && static_cast<std::int16_t>(update.id - *port_status_id_) <= 0) return;
  port_status_id_ = update.id;
  evs_.set_ports(evs_.local_ports(), update.ports);
}

void Requestor::replace_evs(Time now, std::uint64_t paths, std::uint64_t random_key,
                            std::span<const Ev> assumed_bad) {
  EvSet fresh(*config_, paths, random_key);
  fresh.set_ports(evs_.local_ports(), evs_.peer_ports());
  for (const Ev ev : assumed_bad) fresh.retire(now, ev);
  evs_ = std::move(fresh);
  update(now);
}

void Requestor::fail(CompletionStatus status) {
  error_ = status;
  ack_retry_due_ = false;
  deadline_ = Time::never();
  update_window();
}

// The oldest message has arrived whole, and its transport ACK has not.
bool Requestor::awaits_ack() const {
  if (queue_.empty()) return false;
  const Sequence end = queue_.oldest().end;
  return end <= board_.arrived().first_missing() && end > acknowledged_;
}

void Requestor::update_window() {
  send_limit_ = std::min(queue_.sendable_end(), board_.arrived().first_missing() + config_->window_packets);
  if (config_->congestion.gives_window)
    window_bytes_ =
        std::max(config_->least_window,
                 static_cast<std::int64_t>(controller_->window() - config_->congestion.nscc.full_packet));
  // With nothing in the network, no SACK will come to correct the count of bytes in flight.
  window_open_ = !failed() && (in_flight() <= window_bytes_ || board_.in_network() == 0);
  if (credit_) check_credit();
}

void Requestor::update(Time now) {
  update_window();
  deadline_ = Time::never();
  if (failed() || queue_.empty()) return;
  if (!timers_.awaits_ack() && awaits_ack()) timers_.await_ack(now);
  deadline_ = std::min(evs_.next_probe(), ack_deadline());
  if (const Sequence oldest = board_.oldest(); oldest != kNoPacket)
    deadline_ = std::min({deadline_, retransmit_deadline(oldest), tail_probe_deadline(oldest)});
  deadline_ = std::max(deadline_, now);
}

}  // namespace weft::mrc
