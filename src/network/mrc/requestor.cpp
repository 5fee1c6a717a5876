// Loss is found in three ways.
//
// 1. A trim NACK names the packet.
// 2. Fast detection: a SACK shows that something sent a whole reorder window later has arrived, and the
//    packet has not. At the tail, where nothing is sent later, a probe stands in after two silent round
//    trips. It judges from what SACKs say and never from their absence, and takes each packet at most once.
// 3. The timer, for all that is left.
//
// The last two retire the packet's EV, and a NACK does not.
#include "network/mrc/requestor.h"

#include <algorithm>
#include <limits>

namespace weft::mrc {
namespace {

static_assert(Write{}.nominal_bytes() == congestion::kNominalOverhead);

constexpr std::int64_t kNoLimit = std::numeric_limits<std::int64_t>::max() / 2;

// When a transport ACK is overdue, the message's last packet is sent again to draw another. The first few of
// these retries go out after two round trips each, as probes do, and do not count as timeouts.
constexpr std::uint32_t kEarlyAckRetries = 2;

void count_up(std::uint8_t& count) {
  if (count != 255) ++count;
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
      evs_(config, paths, random_key) {
  if (const auto make = config.congestion.make_controller) controller_ = make(config.congestion, now);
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
  update_window();
}

// ---- Sending

Transmission Requestor::make_packet(Sequence sequence, Ev ev) {
  const SendQueue::Message& message = queue_.message_of(sequence);
  return {queue_.packet(message, sequence), ev, message.request.id};
}

Transmission Requestor::poll_transmit(Time now, PlaneMask free_ports) {
  const PlaneMask among = free_ports & evs_.planes();
  if (ack_retry_due_) [[unlikely]] {
    return poll_ack_retry(now, among);
  }
  if (board_.awaiting_resend() != 0) [[unlikely]] {
    if (const auto resend = poll_resend(now, among)) return *resend;
  }
  if (board_.all_arrived()) last_feedback_ = now;
  Transmission packet = make_packet(board_.next(), evs_.pick(among));
  board_.add(now, packet.write.nominal_bytes(), packet.ev);
  finish_transmit(now, board_.next() - 1, packet.write);
  return packet;
}

// What swallowed the packet may span its plane, and a second loss is left to the timer.
PlaneMask Requestor::planes_for_resend() const {
  const Scoreboard::Record& record = board_.next_resend_record();
  const PlaneMask others = evs_.planes() & ~plane_bit(record.ev.plane());
  return record.lost_whole && others != 0 ? others : evs_.planes();
}

// A plane that the resend must avoid can still take a new packet.
PlaneMask Requestor::planes_while_resending() const {
  return board_.next() < send_limit_ ? evs_.planes() : planes_for_resend();
}

std::optional<Transmission> Requestor::poll_resend(Time now, PlaneMask among) {
  const Sequence sequence = board_.next_resend();
  const Scoreboard::Record& record = *board_.find(sequence);
  among &= planes_for_resend();
  if (among == 0) return std::nullopt;
  Ev ev = evs_.pick(among);
  if (ev == record.ev) ev = evs_.pick(among);
  board_.resend(now, ev);
  Transmission packet = make_packet(sequence, ev);
  packet.write.retransmission = true;
  finish_transmit(now, sequence, packet.write);
  return packet;
}

// The responder will see a duplicate and not count it, so it is not counted as in flight either.
Transmission Requestor::poll_ack_retry(Time now, PlaneMask among) {
  ack_retry_due_ = false;
  Transmission packet = make_packet(queue_.oldest().end - 1, evs_.pick(among));
  packet.write.retransmission = true;
  packet.write.ack_request = true;
  ack_awaited_since_ = now;
  deadline_ = std::min(deadline_, ack_retry_deadline());
  return packet;
}

void Requestor::finish_transmit(Time now, Sequence sequence, Write& write) {
  last_sent_ = now;
  window_open_ = in_flight() <= window_bytes_;
  // A sender that stops, or whose whole window is below the SACK threshold, must ask or hear nothing.
  write.ack_request = !ready() || window_bytes_ < config_->sack_threshold;
  last_sack_trigger_ = write.ack_request || write.retransmission ? sequence : kNoTrigger;
  deadline_ = std::min(deadline_, now + std::min(config_->base_rtt * 2, config_->timeout));
  if (config_->congestion.gives_rate) pace(now, sequence, write);
}

void Requestor::pace(Time now, Sequence sequence, Write& write) {
  const Time duration = controller_->on_send(now, write.nominal_bytes());
  pacer_.on_send(now, duration);
  paced_ = pacer_.ready_at() > now;
  // A slow sender would take many round trips to reach the SACK threshold.
  if (duration * 4 < config_->base_rtt) return;
  write.ack_request = true;
  last_sack_trigger_ = sequence;
}

std::optional<Routed<Probe>> Requestor::poll_probe(Time now) {
  if (now < deadline_ || failed()) return std::nullopt;
  std::optional<Ev> ev = evs_.poll_probe(now);
  if (!ev) {
    const auto oldest = board_.oldest();
    if (oldest && now >= tail_probe_deadline(board_.find(*oldest)->sent)) {
      // After two that failed, what we believe about the planes may be what is wrong.
      ev = unanswered_probes_ < 2 ? evs_.pick(evs_.planes()) : evs_.pick_blindly();
      count_up(unanswered_probes_);
      tail_probe_id_ = static_cast<std::uint16_t>(probe_id_ + 1);
      tail_probe_sent_ = last_sent_ = now;
      last_sack_trigger_ = kTailProbe;
    }
  }
  update(now);
  if (!ev) return std::nullopt;
  return Routed<Probe>{{++probe_id_}, *ev};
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

// ---- Feedback

// Whether it speaks only of packets that were sent.
bool Requestor::plausible(const Sack& sack, Sequence cack) const {
  const Sequence highest_bit = cack + sack.bitmap_offset + 63 - std::countl_zero(sack.bitmap);
  return cack < board_.next() && (sack.bitmap == 0 || highest_bit < board_.next()) &&
         (sack.answers_probe || cack + sack.trigger_offset < board_.next());
}

Time Requestor::handle_sack(Time now, const Sack& sack, Counters& counters) {
  const Sequence cack = unwrap(sack.cack_psn, board_.arrived().first_missing());
  if (failed() || !plausible(sack, cack)) return {};
  on_feedback(now);

  Time rtt;
  if (sack.answers_probe) {
    handle_probe_reply(now, sack, counters);
  } else {
    const Sequence trigger = cack + sack.trigger_offset;
    rtt = sample_trigger(now, sack, trigger);
    const auto in_bitmap = static_cast<std::uint32_t>(sack.trigger_offset - sack.bitmap_offset);
    if (trigger > cack && (in_bitmap > 63 || ((sack.bitmap >> in_bitmap) & 1) == 0)) {
      board_.mark_arrived(cack + 1, trigger, 1);
    }
  }
  board_.mark_arrived(cack + 1, cack + sack.bitmap_offset, sack.bitmap);

  if (sack.advice == PathAdvice::kSkipOnce) evs_.skip(sack.entropy);
  if (sack.advice == PathAdvice::kAlwaysSkip && evs_.retire(now, sack.entropy)) ++counters.evs_retired;
  detect_losses(now, sack, cack, counters);

  const std::int64_t received = take_received(sack.received_bytes);
  const bool marked = sack.advice == PathAdvice::kSkipOnce;
  if (controller_)
    controller_->on_ack(now, {received, in_flight(), rtt, marked, sack.window_penalty, sack.restore_window});
  if (marked) count_as_cnp(now);
  update(now);
  return rtt;
}

// MRC has no CNPs. For a controller that needs them, the sender thins out its own signs of congestion as a
// RoCE receiver would.
void Requestor::count_as_cnp(Time now) {
  if (!config_->congestion.needs_cnps || now < next_cnp_at_) return;
  next_cnp_at_ = now + config_->congestion.cnp_interval;
  controller_->on_cnp(now);
}

// The round trip of the packet that triggered a SACK, or zero if it is unclear which transmission that was.
Time Requestor::sample_trigger(Time now, const Sack& sack, Sequence trigger) {
  const Scoreboard::Record* record = board_.find(trigger);
  if (record == nullptr || (record->resends != 0) != sack.retransmission) return {};
  // Each resend takes another EV, so the echo tells them apart. Otherwise a sender in an incast would get no
  // sample for as long as it works off the packets that were trimmed twice.
  if (record->resends > 1 && record->ev != sack.entropy) return {};
  const Time rtt = now - record->sent;
  latest_delivered_ = std::max(latest_delivered_, record->sent);
  reorder_.observe(now, rtt - config_->base_rtt, config_->base_rtt);
  return rtt;
}

void Requestor::handle_probe_reply(Time now, const Sack& sack, Counters& counters) {
  if (static_cast<std::uint16_t>(sack.trigger_offset) == tail_probe_id_) {
    // A marked probe may have been trimmed, and so have overtaken full queues.
    const Time queueing = now - tail_probe_sent_ - config_->base_rtt;
    const Time least = sack.advice == PathAdvice::kSkipOnce ? config_->base_rtt * 2 : Time();
    reorder_.observe(now, std::max(queueing, least), config_->base_rtt);
    latest_delivered_ = std::max(latest_delivered_, tail_probe_sent_);
    if (last_sack_trigger_ == kTailProbe) last_sack_trigger_ = kNoTrigger;
  }
  if (evs_.handle_probe_reply(now, sack.entropy, sack.advice)) ++counters.evs_restored;
}

// The count wraps as PSNs do, and SACKs can overtake each other.
std::int64_t Requestor::take_received(std::uint32_t reported) {
  const std::int32_t ahead = Psn(reported) - psn_of(received_bytes_ / kReceivedBytesUnit);
  const std::int64_t received = std::max(ahead, 0) * kReceivedBytesUnit;
  received_bytes_ += received;
  return received;
}

void Requestor::detect_losses(Time now, const Sack& sack, Sequence cack, Counters& counters) {
  const Time window = reorder_window();
  while (const auto sequence = board_.oldest_unjudged()) {
    Scoreboard::Record& record = *board_.find(*sequence);
    if (record.sent + window > latest_delivered_) return;
    // A bitmap shows 64 packets, and a lost SACK's may never be repeated. If the responder holds packets that
    // we have not heard of and this may be one, it gets twice the time.
    const bool shown =
        *sequence == cack + 1 || static_cast<std::uint64_t>(*sequence - cack - sack.bitmap_offset) < 64;
    const bool all_known = sack.out_of_order <= board_.arrived().held();
    if (!shown && !all_known && record.sent + window * 2 > latest_delivered_) return;
    record.inferred_lost = true;
    declare_lost(now, *sequence, counters);
    if (failed()) return;
  }
}

void Requestor::declare_lost(Time now, Sequence sequence, Counters& counters) {
  Scoreboard::Record& record = *board_.find(sequence);
  if (out_of_retries(record.resends)) return fail(CompletionStatus::kRetriesExceeded);
  record.lost_whole = true;
  board_.queue_resend(sequence);
  // The timer can be shorter than the queues of a large incast, and then says nothing about the path.
  // One that follows the round trip does, unless all paths are held up alike. On a busy host it is often the
  // first to tell, as each wait for a core widens the reorder window.
  const bool overtaken = config_->timeout_is_measured && latest_delivered_ > record.sent + config_->base_rtt;
  const bool beyond_doubt = record.inferred_lost || overtaken || now - record.sent >= reorder_window() * 2;
  if (beyond_doubt && evs_.retire(now, record.ev)) ++counters.evs_retired;
  if (controller_) controller_->on_loss(now, record.nominal_bytes);
}

void Requestor::handle_nack(Time now, const Nack& nack) {
  const Sequence sequence = unwrap(nack.psn, board_.arrived().first_missing());
  if (failed() || sequence >= board_.next()) return;
  if (nack.reason == NackReason::kUnexpectedEvent) return fail(CompletionStatus::kRemoteOperationError);
  on_feedback(now);
  const bool trimmed = nack.reason == NackReason::kTrimmed || nack.reason == NackReason::kTrimmedLastHop;
  // On the last hop no other path would have done better.
  if (nack.reason == NackReason::kTrimmed) evs_.skip(nack.entropy);
  // A trim shows a full queue before any packet has come through it to show the delay.
  if (trimmed) reorder_.observe(now, config_->base_rtt * 2, config_->base_rtt);

  Scoreboard::Record* record = board_.find(sequence);
  const bool current = record != nullptr && !record->awaiting_resend &&
                       !board_.arrived().contains(sequence) && record->ev == nack.entropy &&
                       (record->resends != 0) == nack.retransmission;
  if (current) {
    if (out_of_retries(record->resends)) return fail(CompletionStatus::kRetriesExceeded);
    record->lost_whole = false;
    board_.queue_resend(sequence);
    if (controller_ && record->resends <= 1) controller_->on_rtt(now - record->sent);
    if (controller_ && trimmed) controller_->on_trim(now, record->nominal_bytes, in_flight());
    if (trimmed) count_as_cnp(now);
  }
  update(now);
}

void Requestor::handle_ack(Time now, const Ack& ack) {
  const Sequence sequence = unwrap(ack.psn, board_.arrived().first_missing());
  const Sequence end = ack.syndrome == Syndrome::kAck ? sequence + 1 : sequence;
  if (failed() || sequence >= board_.next() || end < acknowledged_) return;
  on_feedback(now);
  board_.mark_arrived(end);
  if (!queue_.empty() && end >= queue_.oldest().end) {
    ack_awaited_since_ = Time::never();
    ack_retry_due_ = false;
    ack_retries_ = 0;
  }
  acknowledged_ = end;
  if (ack.syndrome != Syndrome::kAck) return fail(status_of(ack.syndrome));
  update(now);
}

void Requestor::handle_local_ports(Time now, PlaneMask ports) {
  const bool gained = (ports & ~evs_.local_ports()) != 0;
  evs_.set_ports(ports, evs_.peer_ports());
  // A repaired port is reason to try again at once.
  if (gained) on_feedback(now);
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

void Requestor::on_feedback(Time now) {
  last_feedback_ = now;
  silent_timeouts_ = 0;
  unanswered_probes_ = 0;
}

// ---- Timers

bool Requestor::out_of_retries(std::uint32_t retries) const {
  return !config_->retries_forever() && retries >= config_->linear_retries + config_->exponential_retries;
}

void Requestor::fail(CompletionStatus status) {
  error_ = status;
  ack_retry_due_ = false;
  deadline_ = Time::never();
  update_window();
}

void Requestor::handle_timeout(Time now, Counters& counters) {
  if (now >= pacer_.ready_at()) paced_ = false;
  if (failed()) return;
  auto oldest = board_.oldest();
  const bool expired = oldest && now >= retransmit_deadline(board_.find(*oldest)->sent);
  const bool ack_overdue = now >= ack_retry_deadline();
  if (expired || (ack_overdue && ack_retries_ >= kEarlyAckRetries)) {
    ++counters.timeouts;
    if (out_of_retries(silent_timeouts_)) return fail(CompletionStatus::kRetriesExceeded);
    count_up(silent_timeouts_);
    last_timeout_ = now;
  }
  if (expired) {
    // The timer is the QP's, so it takes with the oldest packet all that are overdue.
    const Time overdue = now - std::min(config_->timeout, config_->base_rtt + reorder_window());
    for (; oldest && !failed() && board_.find(*oldest)->sent <= overdue; oldest = board_.oldest()) {
      declare_lost(now, *oldest, counters);
    }
  }
  if (ack_overdue && !failed()) {
    if (ack_retries_ >= kEarlyAckRetries && out_of_retries(ack_retries_ - kEarlyAckRetries))
      return fail(CompletionStatus::kRetriesExceeded);
    ack_retry_due_ = true;
    count_up(ack_retries_);
  }
  update(now);
}

Time Requestor::timeout_wait() const {
  if (silent_timeouts_ < config_->linear_retries) return config_->timeout;
  Time wait = config_->timeout;
  for (auto doublings = silent_timeouts_ - config_->linear_retries + 1;
       doublings > 0 && wait < kLongestTimeout; --doublings) {
    wait = std::min(wait * 2, kLongestTimeout);
  }
  return wait;
}

Time Requestor::retransmit_deadline(Time oldest_sent) const {
  return (silent_timeouts_ == 0 ? oldest_sent : std::max(oldest_sent, last_timeout_)) + timeout_wait();
}

bool Requestor::sack_is_owed() {
  if (last_sack_trigger_ < 0) return last_sack_trigger_ == kTailProbe;
  return !board_.arrived().contains(last_sack_trigger_) && !board_.find(last_sack_trigger_)->awaiting_resend;
}

Time Requestor::tail_probe_deadline(Time oldest_sent) {
  // The window has shrunk below what the responder may hold without saying so, and only a probe can make it
  // tell.
  if (!window_open_ && has_packet() && in_flight() <= std::int64_t{config_->sack_threshold} * 2 &&
      !sack_is_owed()) {
    return last_sent_;
  }
  const Time window = reorder_window();
  // Whatever was sent a window after the oldest packet will bring the verdict on it, if anything gets
  // through.
  if (last_sent_ < oldest_sent + window) return oldest_sent + config_->base_rtt + window;
  return last_sent_ +
         std::max(config_->base_rtt + window, config_->probe_interval(last_sent_ - last_feedback_));
}

// A message that has arrived whole is complete only with its transport ACK, which can be lost.
bool Requestor::awaits_ack() const {
  if (queue_.empty()) return false;
  const Sequence end = queue_.oldest().end;
  return end <= board_.arrived().first_missing() && end > acknowledged_;
}

Time Requestor::ack_retry_deadline() const {
  if (ack_retry_due_ || ack_awaited_since_ == Time::never()) return Time::never();
  if (ack_retries_ < kEarlyAckRetries)
    return ack_awaited_since_ + std::min(config_->base_rtt * 2, config_->timeout);
  // With no limit on retries, waiting longer than a probe would only delay the recovery.
  const Time silence = ack_awaited_since_ - std::min(last_feedback_, ack_awaited_since_);
  const Time most = std::max(config_->timeout, config_->probe_interval(silence));
  return ack_awaited_since_ + (config_->retries_forever() ? std::min(timeout_wait(), most) : timeout_wait());
}

void Requestor::update_window() {
  send_limit_ = std::min(queue_.sendable_end(), board_.arrived().first_missing() + config_->window_packets);
  if (config_->congestion.gives_window)
    window_bytes_ = static_cast<std::int64_t>(controller_->window() - config_->congestion.nscc.full_packet);
  // With nothing in the network, no SACK will come to correct the count of bytes in flight.
  window_open_ = !failed() && (in_flight() <= window_bytes_ || board_.in_network() == 0);
}

void Requestor::update(Time now) {
  update_window();
  deadline_ = Time::never();
  if (failed() || queue_.empty()) return;
  if (ack_awaited_since_ == Time::never() && awaits_ack()) ack_awaited_since_ = now;
  deadline_ = std::min(evs_.next_probe(), ack_retry_deadline());
  if (const auto oldest = board_.oldest()) {
    const Time sent = board_.find(*oldest)->sent;
    deadline_ = std::min({deadline_, retransmit_deadline(sent), tail_probe_deadline(sent)});
  }
  deadline_ = std::max(deadline_, now);
}

}  // namespace weft::mrc
