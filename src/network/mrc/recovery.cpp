// The part of the Requestor that decides what is lost, and what that says of its path. Loss is found in three
// ways.
//
// 1. A trim NACK names the packet.
// 2. Fast detection: a SACK shows that something sent a whole reorder window later has arrived, and the
//    packet has not. At the tail, where nothing is sent later, a probe stands in after two silent round
//    trips. It judges from what SACKs say and never from their absence, and takes each packet at most once.
// 3. The timer, for all that is left.
//
// A packet of a short message that little follows is resent only by the timer, after Config::tail_wait.
//
// A packet that others have overtaken casts suspicion on its EV. A trim does not, and nor does a silence of
// all paths, unless it goes on for a second.
#include <algorithm>

#include "network/mrc/requestor.h"

namespace weft::mrc {
namespace {

// Where each EV must lose a packet to be found out, trying them all in a row would close the window. So after
// each loss or straggler this many packets keep to an EV that works.
constexpr std::uint16_t kWaryPackets = 16;
constexpr std::uint16_t kMostWaryPackets = 1024;
// No link is so slow that this is a queue.
constexpr Time kHopelessSilence = Time::seconds(1);

}  // namespace

// When the transmission that drew an answer left, or Time::never() if it is unclear which one that was.
Time Requestor::sent_at(Sequence sequence, bool retransmission, Ev echoed) {
  const Scoreboard::Record* record = board_.find(sequence);
  if (record == nullptr) return Time::never();
  if (!retransmission) return board_.first_sent(sequence);
  // Each resend takes another EV, so the echo tells them apart. Otherwise a sender in an incast would get no
  // sample for as long as it works off the packets that were trimmed twice.
  if (record->resends == 0 || (record->resends > 1 && record->ev != echoed)) return Time::never();
  return record->sent();
}

// The round trip of the packet that triggered a SACK, or zero.
Time Requestor::sample_trigger(Time now, const Sack& sack, Sequence trigger) {
  const Time sent = sent_at(trigger, sack.retransmission, sack.entropy);
  // It took over twice as long as one that was sent after it, so its path is slow and the others are not.
  // A full last hop alone makes a packet lag by one and a half round trips.
  const Time lag = sent != Time::never() ? latest_.sent - sent : Time();
  const bool straggler = lag > std::max(latest_.rtt, round_trip().base() * 2);
  evs_.handle_arrival(now, sack.entropy, straggler && !selector_ ? lag : Time(), round_trip());
  if (sent == Time::never()) return {};
  const Time rtt = now - sent;
  if (straggler) [[unlikely]] {
    // A QP that waited for a slow path would keep its pace. The timeout says how uneven healthy ones can be.
    timers_.round_trip().add_delay(now, std::min(rtt, config_->timeout / 8));
    grow_wary();
    return rtt;
  }
  timers_.round_trip().add(now, rtt);
  if (lag <= Time()) latest_.set(sent, rtt, sack.entropy);
  return rtt;
}

void Requestor::handle_probe_reply(Time now, const Sack& sack, Sequence cack, Counters& counters) {
  const auto id = static_cast<std::uint16_t>(sack.trigger_offset);
  // A marked probe may have been trimmed, and so have overtaken full queues.
  const bool queued = sack.advice != PathAdvice::kSkipOnce;
  if (id == tail_probe_id_) {
    const Time rtt = now - tail_probe_sent_;
    timers_.round_trip().add_delay(now, queued ? rtt : std::max(rtt, round_trip().base() * 3));
    if (queued && tail_probe_sent_ > latest_.sent) latest_.set(tail_probe_sent_, rtt, sack.entropy);
    if (last_sack_trigger_ == kTailProbe && queued) last_sack_trigger_ = kNoTrigger;
    if (last_sack_trigger_ == kTailProbe) timers_.probe_again_at(now + rtt * 2 + backoff_.gap());
  }
  // A path keeps its order, so a packet that is still missing behind a probe on its own EV is gone.
  const std::optional<Sequence> followed = evs_.packet_ahead_of(id);
  if (followed && queued && shows_missing(sack, cack, *followed) && evs_.retire(now, sack.entropy))
    ++counters.evs_retired;
  counters.evs_restored += evs_.handle_probe_reply(now, sack.entropy, id, sack.advice);
}

// A bitmap shows 64 packets, and a lost SACK's may never be repeated. So the responder may hold packets that
// we have not heard of.
bool Requestor::shows_missing(const Sack& sack, Sequence cack, Sequence sequence) const {
  if (board_.arrived().contains(sequence)) return false;
  return sequence == cack + 1 || static_cast<std::uint64_t>(sequence - cack - sack.bitmap_offset) < 64 ||
         sack.out_of_order <= board_.arrived().held();
}

void Requestor::detect_losses(Time now, const Sack& sack, Sequence cack) {
  for (Sequence sequence = board_.oldest_unjudged(); sequence != kNoPacket;
       sequence = board_.oldest_unjudged()) {
    Scoreboard::Record& record = *board_.find(sequence);
    if (!overtaken(record.sent())) return;
    // A path that has been given up is not waited for as long as its own delays would suggest.
    const bool given_up = !config_->lossless && !backoff_.active() && evs_.is_avoided(record.ev);
    Time window = round_trip().reorder_window();
    if (given_up) window = std::min(window, std::max(latest_.rtt, round_trip().base()) * 2);
    if (record.sent() + window > latest_.sent) return;
    if (!shows_missing(sack, cack, sequence) && record.sent() + window * 2 > latest_.sent) return;
    if (now < end_of_tail_wait(sequence, record.sent())) return suspect_overtaken(now, sequence);
    record.inferred_lost = true;
    declare_lost(now, sequence);
    if (failed()) return;
  }
}

// Their resends wait for the timer, but no new packet need follow them into a dead path.
void Requestor::suspect_overtaken(Time now, Sequence first) {
  for (Sequence each = board_.arrived().next_missing(std::max(first, unsuspected_)); each < board_.next();
       each = board_.arrived().next_missing(each + 1)) {
    const Scoreboard::Record& record = *board_.find(each);
    if (record.resends != 0 || record.awaiting_resend) continue;
    if (record.sent() + round_trip().reorder_window() > latest_.sent) return;
    suspect_path(now, each);
    unsuspected_ = each + 1;
  }
}

void Requestor::declare_lost(Time now, Sequence sequence) {
  Scoreboard::Record& record = *board_.find(sequence);
  if (config_->out_of_retries(record.resends)) return fail(CompletionStatus::kRetriesExceeded);
  record.lost_whole = true;
  board_.queue_resend(sequence, nominal_bytes_of(sequence));
  suspect_path(now, sequence);
  if (controller_) controller_->on_loss(now, nominal_bytes_of(sequence));
}

void Requestor::suspect_path(Time now, Sequence sequence) {
  if (selector_) return selector_->on_loss(now);
  const Scoreboard::Record& record = *board_.find(sequence);
  // A last hop that trims is full, and can drop or hold up headers whatever path they came by.
  const bool crowded = backoff_.active() || last_hop_trimmed_at_ > record.sent();
  if ((overtaken(record.sent()) && !crowded) || timers_.silence(now) >= kHopelessSilence) {
    evs_.suspect(now, record.ev, sequence);
    grow_wary();
  }
}

// Hardware tells loss from reordering by how much has come after a packet, and a short message with little
// behind it has too little. There is no doubt in a QP that is being trimmed, or on a path that has been found
// dead.
Time Requestor::end_of_tail_wait(Sequence sequence, Time since) {
  if (queue_.sendable_end() - sequence > config_->tail_packets || backoff_.active()) return {};
  const SendQueue::Message& message = queue_.message_of(sequence);
  if (message.end - message.first > config_->tail_packets) return {};
  const Scoreboard::Record* record = board_.find(sequence);
  const bool is_dead = record != nullptr &&
                       ((evs_.planes() & plane_bit(record->ev.plane())) == 0 || evs_.path_is_out(record->ev));
  return is_dead ? Time() : since + config_->tail_wait;
}

void Requestor::grow_wary() {
  if (selector_ || evs_.knows_shared_paths()) return;
  wary_packets_ = std::min<std::uint16_t>(wary_packets_ + kWaryPackets, kMostWaryPackets);
}

void Requestor::handle_timeout(Time now, Counters& counters) {
  if (now >= resume_at()) set_hold(kPaced, false);
  if (failed()) return;
  const Sequence oldest = board_.oldest();
  const bool expired = oldest != kNoPacket && now >= retransmit_deadline(oldest);
  const bool ack_overdue = now >= ack_deadline();
  if (expired || (ack_overdue && timers_.ack_retry_is_timeout())) {
    ++counters.timeouts;
    if (!timers_.count_timeout(now)) return fail(CompletionStatus::kRetriesExceeded);
  }
  if (expired) expire(now, oldest);
  if (ack_overdue && !failed()) {
    if (!timers_.count_ack_retry()) return fail(CompletionStatus::kRetriesExceeded);
    ack_retry_due_ = true;
  }
  update(now);
}

// The timer is the QP's, so it takes with the oldest packet all that are overdue and overtaken.
void Requestor::expire(Time now, Sequence oldest) {
  // With no path answering, a slow one is better than none.
  if (!overtaken(board_.find(oldest)->sent())) evs_.end_rests(now);
  declare_lost(now, oldest);
  for (Sequence next = board_.oldest(); next != kNoPacket && !failed(); next = board_.oldest()) {
    const Time sent = board_.find(next)->sent();
    const bool in_doubt = !overtaken(sent) && timers_.silence(now) < kHopelessSilence;
    if (in_doubt || sent + round_trip().overdue() > now) return;
    declare_lost(now, next);
  }
}

bool Requestor::sack_is_owed() {
  if (last_sack_trigger_ < 0) return last_sack_trigger_ == kTailProbe;
  return !board_.arrived().contains(last_sack_trigger_) && !board_.find(last_sack_trigger_)->awaiting_resend;
}

Time Requestor::tail_probe_deadline(Sequence oldest) {
  // The window has shrunk below what the responder may hold without saying so, and only a probe can make it
  // tell.
  if (!window_open_ && has_packet() && in_flight() <= std::int64_t{config_->sack_threshold} * 2 &&
      !sack_is_owed()) {
    return timers_.last_sent();
  }
  const Scoreboard::Record& record = *board_.find(oldest);
  const Time due = timers_.tail_probe_deadline(record.sent());
  // Once its path is suspected, a probe can tell nothing more of a packet that waits for the timer.
  const bool is_known = oldest < unsuspected_ || record.resends != 0;
  return is_known ? std::max(due, end_of_tail_wait(oldest, record.sent())) : due;
}

std::optional<PathProbe> Requestor::poll_tail_probe(Time now, std::uint16_t id) {
  const Sequence oldest = board_.oldest();
  if (oldest == kNoPacket || now < tail_probe_deadline(oldest)) return std::nullopt;
  // After two that failed, what we believe about the planes may be what is wrong.
  const std::optional<Ev> proven = timers_.unanswered_probes() == 0 ? proven_ev(evs_.planes()) : std::nullopt;
  const auto any = [&] {
    return timers_.unanswered_probes() < 2 ? pick_ev(now, evs_.planes()) : evs_.pick_blindly();
  };
  const Ev ev = proven ? *proven : any();
  timers_.on_tail_probe(now);
  tail_probe_id_ = id;
  tail_probe_sent_ = now;
  last_sack_trigger_ = kTailProbe;
  return PathProbe{{id}, ev};
}

std::optional<PathProbe> Requestor::poll_probe(Time now, Counters& counters) {
  if (now < deadline_ || failed()) return std::nullopt;
  const auto id = static_cast<std::uint16_t>(probe_id_ + 1);
  std::optional<PathProbe> probe = evs_.poll_probe(now, id, round_trip(), counters);
  if (!probe) probe = poll_tail_probe(now, id);
  if (probe) probe_id_ = id;
  // A path that has just been found dead ends the wait of the packets that it lost.
  const Sequence oldest = board_.oldest();
  oldest != kNoPacket&& now >= retransmit_deadline(oldest) ? handle_timeout(now, counters) : update(now);
  return probe;
}

}  // namespace weft::mrc
