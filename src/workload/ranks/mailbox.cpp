#include "workload/ranks/mailbox.h"

#include <algorithm>

#include "workload/library/algorithms.h"

namespace weft::workload {
namespace {

using Progress = Mailbox::Event::Kind;

std::uint32_t next_message(std::uint32_t& count) { return count++ & Signal::kLargestValue; }

}  // namespace

Bytes Mailbox::chunk_of(PeerChannelId peer_channel) const {
  return layout_.peer_channel(peer_channel).scale_up ? kSlotSize : kNetworkChunk;
}

void Mailbox::send(OperationId operation, const Send& send) {
  const std::uint32_t envelope = layout_.envelope_of(send);
  if (layout_.owner_of(send.to) == layout_.owner_of(rank_)) {
    events_.push_back({operation, Progress::kEnds});
    return match_or_queue({rank_, send.tag, send.size, 0, true});
  }
  const PeerChannelId peer_channel = layout_.find({layout_.sender_to(send.to, rank_), send.to});
  Outbox& outbox = outboxes_[peer_channel];
  const std::uint32_t message = next_message(outbox.messages);
  if (send.eager) {
    events_.push_back({operation, Progress::kMoves});
    outbox.ends.push_back(operation);
    if (send.awaits_receive) {
      outbox.announced[message] = {.operation = operation, .is_sent = true};
      twice_awaited_.insert(operation);
    }
  } else {
    outbox.announced[message] = {operation, send.size};
    outbox.ends.push_back(std::nullopt);
  }
  proxy_.send(proxy_.sending(peer_channel), send.eager ? send.size : Bytes(),
              {Signal::Kind::kEnvelope, envelope});
}

void Mailbox::end_send(OperationId operation, Event::Kind otherwise) {
  events_.push_back({operation, twice_awaited_.erase(operation) == 0 ? Progress::kEnds : otherwise});
}

void Mailbox::receive(OperationId operation, Receive receive) {
  if (receive.from) receive.from = layout_.owner_of(*receive.from);
  if (const std::optional<Announcement> arrived = matching_.post(operation, receive))
    match(operation, *arrived);
}

void Mailbox::match_or_queue(const Announcement& arrived) {
  if (const std::optional<OperationId> operation = matching_.arrive(arrived)) match(*operation, arrived);
}

void Mailbox::match(OperationId operation, const Announcement& arrived) {
  events_.push_back({operation, arrived.has_data ? Progress::kEnds : Progress::kMoves});
  const PeerChannelId peer_channel = arrived.peer_channel;
  if (arrived.awaits_receive) proxy_.clear_to_send(peer_channel, arrived.message);
  if (arrived.has_data) return;
  const std::int64_t chunks = std::max<std::int64_t>(pieces_in(arrived.size, chunk_of(peer_channel)), 1);
  Inbox& inbox = inboxes_[peer_channel];
  inbox.matched.push_back({operation, arrived.message, chunks, chunks});
  clear_chunks(peer_channel, inbox);
}

// The one peer channel has the buffers of all the channels that NCCL would open to the peer.
void Mailbox::clear_chunks(PeerChannelId peer_channel, Inbox& inbox) {
  const std::uint32_t slots = kSlots * layout_.tuning().channels_for_each_nic();
  for (std::uint32_t index = 0; index < inbox.matched.size() && inbox.cleared < slots; ++index) {
    for (Incoming& incoming = inbox.matched[index]; incoming.to_clear > 0 && inbox.cleared < slots;) {
      --incoming.to_clear;
      ++inbox.cleared;
      proxy_.clear_to_send(peer_channel, incoming.message);
    }
  }
}

void Mailbox::send_chunk(PeerChannelId peer_channel, std::uint32_t message) {
  Outbox& outbox = outboxes_.at(peer_channel);
  Outgoing& outgoing = outbox.announced.at(message);
  if (outgoing.is_sent)
    return end_send(outbox.announced.extract(message).mapped().operation, Progress::kMoves);
  if (!std::exchange(outgoing.cleared, true)) events_.push_back({outgoing.operation, Progress::kMoves});
  const Bytes size = std::min(outgoing.left, chunk_of(peer_channel));
  outgoing.left -= size;
  proxy_.send(proxy_.sending(peer_channel), size, {Signal::Kind::kData, message});
  if (outgoing.left > Bytes()) return outbox.ends.push_back(std::nullopt);
  outbox.ends.push_back(outgoing.operation);
  outbox.announced.erase(message);
}

void Mailbox::on_signal(PeerChannelId peer_channel, Signal signal) {
  if (signal.kind == Signal::Kind::kClearToSend) return send_chunk(peer_channel, signal.value);
  Inbox& inbox = inboxes_[peer_channel];
  if (signal.kind == Signal::Kind::kEnvelope) {
    const Envelope& envelope = layout_.envelope(signal.value);
    return match_or_queue({layout_.owner_of(layout_.peer_channel(peer_channel).key.from), envelope.tag,
                           envelope.size, next_message(inbox.messages), envelope.eager,
                           envelope.awaits_receive, peer_channel});
  }
  // Chunks arrive in the order in which they were cleared.
  --inbox.cleared;
  if (--inbox.matched.front().to_arrive == 0) {
    events_.push_back({inbox.matched.front().operation, Progress::kEnds});
    inbox.matched.pop_front();
  }
  clear_chunks(peer_channel, inbox);
}

void Mailbox::on_acknowledged(PeerChannelId peer_channel) {
  Ring<std::optional<OperationId>>& ends = outboxes_.at(peer_channel).ends;
  if (ends.front()) end_send(*ends.front(), Progress::kWaitsForPeer);
  ends.pop_front();
}

std::optional<Mailbox::Event> Mailbox::poll_event() {
  if (events_.empty()) return std::nullopt;
  const Event oldest = events_.front();
  events_.pop_front();
  return oldest;
}

}  // namespace weft::workload
