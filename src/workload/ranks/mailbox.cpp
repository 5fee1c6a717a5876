#include "workload/ranks/mailbox.h"

#include <algorithm>

#include "workload/library/algorithms.h"

namespace weft::workload {
namespace {

std::uint32_t next_message(std::uint32_t& count) { return count++ & Signal::kLargestValue; }

}  // namespace

Bytes Mailbox::chunk_of(PipeId pipe) const { return layout_.pipe(pipe).scale_up ? kSlotSize : kNetworkChunk; }

void Mailbox::send(OperationId operation, const Send& send) {
  const std::uint32_t envelope = layout_.envelope_of(send);
  if (send.to == rank_) {
    news_.push_back({operation, true});
    return offer({rank_, layout_.envelope(envelope), 0, true});
  }
  const PipeId pipe = layout_.find({rank_, send.to});
  Outbox& outbox = outboxes_[pipe];
  const std::uint32_t message = next_message(outbox.messages);
  if (send.eager) {
    news_.push_back({operation, false});
    outbox.ends.push_back(operation);
  } else {
    outbox.announced[message] = {operation, send.size};
    outbox.ends.push_back(std::nullopt);
  }
  outlet_.send(outlet_.sending(pipe), send.eager ? send.size : Bytes(), {Signal::Kind::kEnvelope, envelope});
}

void Mailbox::receive(OperationId operation, const Receive& receive) {
  const auto found = std::ranges::find_if(
      unexpected_, [&](const Offer& each) { return accepts(receive, each.from, each.envelope.tag); });
  if (found == unexpected_.end()) return posted_.push_back({operation, receive});
  match(operation, *found);
  unexpected_.erase(found);
}

void Mailbox::offer(const Offer& arrived) {
  const auto found = std::ranges::find_if(
      posted_, [&](const Posted& each) { return accepts(each.receive, arrived.from, arrived.envelope.tag); });
  if (found == posted_.end()) return unexpected_.push_back(arrived);
  match(found->operation, arrived);
  posted_.erase(found);
}

void Mailbox::match(OperationId operation, const Offer& offered) {
  news_.push_back({operation, offered.is_here});
  if (offered.is_here) return;
  const PipeId pipe = layout_.find({offered.from, rank_});
  const std::int64_t chunks = std::max<std::int64_t>(pieces_in(offered.envelope.size, chunk_of(pipe)), 1);
  Inbox& inbox = inboxes_[pipe];
  inbox.matched.push_back({operation, offered.message, chunks, chunks});
  clear_chunks(pipe, inbox);
}

// The one pipe has the buffers of all the channels that NCCL would open to the peer.
void Mailbox::clear_chunks(PipeId pipe, Inbox& inbox) {
  const std::uint32_t slots = kSlots * layout_.tuning().channels_per_nic;
  for (std::uint32_t index = 0; index < inbox.matched.size() && inbox.cleared < slots; ++index) {
    for (Incoming& incoming = inbox.matched[index]; incoming.to_clear > 0 && inbox.cleared < slots;) {
      --incoming.to_clear;
      ++inbox.cleared;
      outlet_.clear_to_send(pipe, incoming.message);
    }
  }
}

void Mailbox::send_chunk(PipeId pipe, std::uint32_t message) {
  Outbox& outbox = outboxes_.at(pipe);
  Outgoing& outgoing = outbox.announced.at(message);
  if (!std::exchange(outgoing.cleared, true)) news_.push_back({outgoing.operation, false});
  const Bytes size = std::min(outgoing.left, chunk_of(pipe));
  outgoing.left -= size;
  outlet_.send(outlet_.sending(pipe), size, {Signal::Kind::kData, message});
  if (outgoing.left > Bytes()) return outbox.ends.push_back(std::nullopt);
  outbox.ends.push_back(outgoing.operation);
  outbox.announced.erase(message);
}

void Mailbox::on_signal(PipeId pipe, Signal signal) {
  if (signal.kind == Signal::Kind::kClearToSend) return send_chunk(pipe, signal.value);
  Inbox& inbox = inboxes_[pipe];
  if (signal.kind == Signal::Kind::kEnvelope) {
    const Envelope& envelope = layout_.envelope(signal.value);
    return offer({layout_.pipe(pipe).name.from, envelope, next_message(inbox.messages), envelope.eager});
  }
  // Chunks arrive in the order in which they were cleared.
  --inbox.cleared;
  if (--inbox.matched.front().to_arrive == 0) {
    news_.push_back({inbox.matched.front().operation, true});
    inbox.matched.pop_front();
  }
  clear_chunks(pipe, inbox);
}

void Mailbox::on_acknowledged(PipeId pipe) {
  Ring<std::optional<OperationId>>& ends = outboxes_.at(pipe).ends;
  if (ends.front()) news_.push_back({*ends.front(), true});
  ends.pop_front();
}

std::optional<Mailbox::News> Mailbox::poll_news() {
  if (news_.empty()) return std::nullopt;
  const News oldest = news_.front();
  news_.pop_front();
  return oldest;
}

}  // namespace weft::workload
