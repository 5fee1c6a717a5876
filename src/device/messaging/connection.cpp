#include "device/messaging/connection.h"

#include <algorithm>
#include <atomic>
#include <bit>

namespace weft::messaging {
namespace {

// An immediate that finds no receive ends the QP. They are posted again only after a step, in which the
// responder may acknowledge, and so let in, more than one window of immediates.
constexpr std::uint32_t kPostedReceives = 4 * net::kMostImmediates;
constexpr std::size_t kMostQueued = 1024;
// So that a peer which sends and never acknowledges runs out of credits.
constexpr std::uint32_t kMostCreditWrites = 4;
constexpr std::uint64_t kLargestWrite = 1 << 30;
constexpr Time kShortestCallInterval = Time::ms(5);
constexpr Time kLongestCallInterval = Time::ms(250);

// Each connection has its own, so that no peer can use a key that was given to another.
net::Domain new_domain() {
  static std::atomic<std::uint32_t> domains;
  return net::Domain{++domains};
}

wire::ByteView bytes_of(const Send& send) { return send.copy.empty() ? send.bytes : send.copy; }

}  // namespace

Connection::Connection(Station& station, const Name& peer)
    : station_(station),
      peer_(peer),
      remote_(station.nic->locate(peer.address, 0)),
      domain_(new_domain()),
      first_psn_(net::secret_bits()),
      opened_(station.nic->now()) {
  net::Nic& nic = *station.nic;
  remote_.slot = peer.slot;
  if (peer.planes != station.name.planes || !nic.reaches(remote_)) {
    failure_ = Outcome::kUnreachable;
    return;
  }
  // The pages of slots that are never filled take no memory.
  ring_ = std::make_unique_for_overwrite<decltype(ring_)::element_type>();
  qp_ = &nic.create_qp(domain_,
                       {[this](const net::Completion& event) { station_.events.emplace_back(this, event); }});
  qp_->features().dynamic_mpr = true;
  ring_key_ = nic.memory().add({*ring_, 0, domain_, true});
  for (std::uint32_t posted = 0; posted < kPostedReceives; ++posted) nic.post_receive(*qp_, 0);
  if (qp_->failed()) fail(Outcome::kBroken);  // the device has stopped
}

// ---- Opening and closing

void Connection::greet(Greeting::Kind kind, Ev ev) {
  net::Nic& nic = *station_.nic;
  nic.send_datagram(remote_, ev,
                    encode(Greeting{kind, station_.name, peer_.token, qp_ == nullptr ? 0 : qp_->number(),
                                    first_psn_, nic.attachment().mtu, ring_key_, immediates_}));
}

// On a new path each time, since any may be dead.
void Connection::greet_on_each_plane(Greeting::Kind kind) {
  const std::uint32_t paths = station_.nic->ports().backend().paths_to(peer_.address);
  for (std::uint32_t plane = 0; plane < peer_.planes; ++plane)
    greet(kind, Ev(plane, net::secret_bits() % paths));
}

// Both ends may call at once. Each then connects to the QP that the other has named, so there is one pair.
void Connection::handle_greeting(const Greeting& greeting, Ev arrived_on) {
  if (greeting.kind == Greeting::Kind::kGoodbye) {
    // Its last acknowledgements may have been lost.
    while (!written_.empty() && static_cast<std::int32_t>(greeting.immediates - acknowledged_) > 0)
      handle_acknowledgement();
    return fail(Outcome::kClosed);
  }
  if (greeting.kind == Greeting::Kind::kCall)
    greet(failed() ? Greeting::Kind::kGoodbye : Greeting::Kind::kAnswer, arrived_on);
  if (failed() || is_connected()) return;
  net::Nic& nic = *station_.nic;
  nic.connect(*qp_, {remote_, greeting.qp, greeting.first_psn, std::min(greeting.mtu, nic.attachment().mtu)});
  qp_->start_sending({.first_psn = first_psn_, .mpr = 1}, nic.now());
  peer_ring_ = greeting.ring;
  write_queued();
}

Time Connection::keep_up(Time now, bool is_awaited) {
  if (failed()) return Time::never();
  if (now < next_check_) return next_check_;
  const Time timeout = station_.nic->options().peer_timeout;
  if (is_connected()) {
    const bool waits = is_awaited || !queued_.empty() || !offered_.empty() || !granted_.empty();
    if (waits && written_.empty()) write_credits();
    return next_check_ = now + timeout / 4;
  }
  if (now - opened_ > timeout) {
    fail(Outcome::kUnreachable, station_.nic->ports().backend().send_errors().latest);
    return Time::never();
  }
  greet_on_each_plane(Greeting::Kind::kCall);
  return next_check_ = now + std::clamp(now - opened_, kShortestCallInterval, kLongestCallInterval);
}

void Connection::say_goodbye() {
  if (is_connected()) greet_on_each_plane(Greeting::Kind::kGoodbye);
}

void Connection::release() {
  if (qp_ == nullptr) return;
  net::Nic& nic = *station_.nic;
  Statistics& all = station_.statistics;
  const net::QpStatistics& own = qp_->statistics();
  for (const CounterField& field : kCounterFields) all.counters.*field.member += own.counters.*field.member;
  all.longest_stall = std::max(all.longest_stall, own.longest_stall);
  nic.destroy_qp(*std::exchange(qp_, nullptr));
  nic.memory().remove(ring_key_);
  for (const auto& [id, offered] : offered_) nic.memory().remove(offered.key);
  for (const auto& [id, granted] : granted_) nic.memory().remove(granted.key);
  ring_.reset();
  peer_ring_.reset();
}

void Connection::fail(Outcome cause, int send_error) {
  if (failed()) return;
  failure_ = cause;
  send_error_ = send_error;
  release();
  for (Written& each : std::exchange(written_, {})) {
    if (each.eager) refuse(std::move(*each.eager));
  }
  for (Queued& each : std::exchange(queued_, {})) {
    if (each.eager) refuse(std::move(*each.eager));
  }
  for (auto& [id, offered] : std::exchange(offered_, {})) refuse(std::move(offered.send.operation));
  for (auto& [id, granted] : std::exchange(granted_, {})) refuse(std::move(granted.completion.operation));
}

void Connection::refuse(Operation operation) {
  station_.complete({.operation = std::move(operation),
                     .outcome = failure_.value(),
                     .peer = peer_,
                     .send_error = send_error_});
}

// ---- Sending

std::uint32_t Connection::unused_id(const auto& transfers) {
  for (;;) {
    last_id_ = (last_id_ + 1) & Notice::kValueMask;
    if (!transfers.contains(last_id_)) return last_id_;
  }
}

bool Connection::send(Send send) {
  if (failed()) {
    refuse(std::move(send.operation));
    return true;
  }
  if (queued_.size() == kMostQueued) return false;
  send.label.length = bytes_of(send).size();
  station_.statistics.sent_bytes += send.label.length;
  if (send.label.length <= kLargestEager && !send.awaits_match) {
    queued_.push_back(
        {encode(Message{.label = send.label, .payload = bytes_of(send)}), std::move(send.operation)});
  } else {
    const std::uint32_t id = unused_id(offered_);
    Offered& offered = offered_[id] = {std::move(send)};
    offered.key = station_.nic->memory().add({offered.mailbox, 0, domain_, true});
    queued_.push_back({encode(Message{offered.send.label, Offer{id, offered.key}})});
  }
  write_queued();
  return true;
}

void Connection::write(net::WriteRequest request, Notice notice, Written written) {
  written.kind = notice.kind;
  written_.push_back(std::move(written));
  request.immediate = notice.immediate();
  station_.nic->post_write(*qp_, std::move(request));
}

void Connection::write_queued() {
  for (; peer_ring_ && credits_ != 0 && !queued_.empty(); --credits_, queued_.pop_front()) {
    peer_credits_ += owed_credits_;
    write({.bytes = std::move(queued_.front().bytes),
           .remote_address = messages_sent_++ % kRingSlots * kSlotSize,
           .remote_key = *peer_ring_},
          {Notice::Kind::kMessage, std::exchange(owed_credits_, 0)},
          {.eager = std::move(queued_.front().eager)});
  }
}

void Connection::handle_credits(std::uint32_t credits) {
  if (credits > kRingSlots - credits_) return fail(Outcome::kBroken);
  credits_ += credits;
  write_queued();
}

void Connection::handle_grant(std::uint32_t id) {
  const auto found = offered_.find(id);
  if (found == offered_.end() || found->second.granted) return fail(Outcome::kBroken);
  Offered& offered = found->second;
  const wire::ByteView bytes = bytes_of(offered.send);
  const std::optional<Grant> grant = parse_grant(offered.mailbox);
  if (!grant || grant->length > bytes.size()) return fail(Outcome::kBroken);
  net::Memory& memory = station_.nic->memory();
  memory.remove(offered.key);
  // The device only reads a region that is not open to remote writes.
  offered.key = memory.add({{std::bit_cast<std::uint8_t*>(bytes.data()), bytes.size()}, 0, domain_, false});
  offered.granted = true;
  for (std::uint64_t start = 0;; start += kLargestWrite) {
    const auto length = static_cast<std::uint32_t>(std::min(grant->length - start, kLargestWrite));
    net::WriteRequest part{
        .segments = {{start, length, offered.key}}, .remote_address = start, .remote_key = grant->buffer};
    if (start + length == grant->length)
      return write(std::move(part), {Notice::Kind::kData, grant->id}, {.offer = id});
    part.signaled = false;
    station_.nic->post_write(*qp_, std::move(part));
  }
}

void Connection::handle_acknowledgement() {
  Written& written = written_.front();
  if (written.kind == Notice::Kind::kCredits) --credit_writes_;
  if (written.eager) station_.complete({std::move(*written.eager)});
  if (written.kind == Notice::Kind::kData) {
    auto done = offered_.extract(written.offer);
    station_.nic->memory().remove(done.mapped().key);
    station_.complete({std::move(done.mapped().send.operation)});
  }
  written_.pop_front();
  ++acknowledged_;
}

// ---- Receiving

std::optional<Message> Connection::handle(const net::Completion& event) {
  if (failed()) return std::nullopt;
  if (event.status != net::Status::kSuccess) {
    fail(event.status == net::Status::kRetriesExceeded ? Outcome::kUnreachable : Outcome::kBroken,
         event.send_error);
    return std::nullopt;
  }
  if (event.kind == net::Completion::Kind::kWrite) {
    handle_acknowledgement();
    write_due_credits();
    return std::nullopt;
  }
  ++immediates_;
  station_.nic->post_receive(*qp_, 0);
  const Notice notice = Notice::in(event.immediate);
  if (notice.kind == Notice::Kind::kGrant) {
    handle_grant(notice.value);
  } else if (notice.kind == Notice::Kind::kData) {
    handle_data(notice.value);
  } else {
    handle_credits(notice.value);
  }
  return notice.kind == Notice::Kind::kMessage && !failed() ? handle_message(event.length) : std::nullopt;
}

std::optional<Message> Connection::handle_message(std::uint32_t length) {
  const wire::ByteView slot =
      wire::ByteView(*ring_).subspan(messages_received_++ % kRingSlots * kSlotSize, kSlotSize);
  const std::optional<Message> message =
      length <= kSlotSize && peer_credits_ != 0 ? parse_message(slot.first(length)) : std::nullopt;
  if (!message) {
    fail(Outcome::kBroken);
    return std::nullopt;
  }
  --peer_credits_;
  write_due_credits();
  return message;
}

void Connection::take(const Message& message, Operation operation, wire::ByteBuffer buffer) {
  const bool is_cut = message.label.length > buffer.size() && !operation.discards;
  Completion completion{std::move(operation), is_cut ? Outcome::kTruncated : Outcome::kDone, message.label,
                        peer_, buffer.first(std::min<std::uint64_t>(buffer.size(), message.label.length))};
  if (!message.offer) {
    std::ranges::copy(message.payload.first(completion.filled.size()), buffer.begin());
    station_.statistics.received_bytes += completion.filled.size();
    return station_.complete(std::move(completion));
  }
  if (failed()) return refuse(std::move(completion.operation));
  const Grant grant{unused_id(granted_), station_.nic->memory().add({completion.filled, 0, domain_, true}),
                    completion.filled.size()};
  granted_[grant.id] = {std::move(completion), grant.buffer};
  write({.bytes = encode(grant), .remote_key = message.offer->mailbox},
        {Notice::Kind::kGrant, message.offer->id}, {});
}

void Connection::handle_data(std::uint32_t id) {
  auto done = granted_.extract(id);
  if (!done) return fail(Outcome::kBroken);
  station_.nic->memory().remove(done.mapped().key);
  station_.statistics.received_bytes += done.mapped().completion.filled.size();
  station_.complete(std::move(done.mapped().completion));
}

void Connection::return_credit() {
  ++owed_credits_;
  write_due_credits();
}

// Credits usually go with a message. They go alone when the peer has used half of its own.
void Connection::write_due_credits() {
  const bool are_due = owed_credits_ >= kRingSlots / 2 || (owed_credits_ != 0 && peer_credits_ == 0);
  if (are_due && is_connected() && credit_writes_ < kMostCreditWrites) write_credits();
}

void Connection::write_credits() {
  ++credit_writes_;
  peer_credits_ += owed_credits_;
  write({}, {Notice::Kind::kCredits, std::exchange(owed_credits_, 0)}, {});
}

}  // namespace weft::messaging
