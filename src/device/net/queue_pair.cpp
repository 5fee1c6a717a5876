#include "device/net/queue_pair.h"

#include "core/error.h"

namespace weft::net {

void QueuePair::start_receiving(const ReceiveSetup& setup, std::shared_ptr<Peer> peer) {
  ensure(!receiver_, "a QP is connected once");
  context_.peer = std::move(peer);
  context_.peer_number = setup.peer_qp;
  context_.mtu = setup.mtu;
  receiver_.emplace(context_, setup, receives_);
}

void QueuePair::start_sending(const SendSetup& setup, Time now) {
  ensure(receiver_ && !sender_, "a QP starts to send once, after it has started to receive");
  sender_.emplace(context_, setup, now);
  if (failed_) sender_->fail();
}

void QueuePair::post_write(Time now, WriteRequest request) {
  if (sender_) return sender_->post(now, std::move(request));
  ensure(failed_, "writes are posted to a QP that can send");
  context_.listener.completed({request.id, Completion::Kind::kWrite, Status::kFlushed});
}

void QueuePair::post_receive(std::uint64_t id) { receives_.push_back(id); }

void QueuePair::fail() {
  failed_ = true;
  if (sender_) sender_->fail();
}

void QueuePair::reset() {
  sender_.reset();
  receiver_.reset();
  receives_.clear();
  context_.peer.reset();
  failed_ = false;
}

bool QueuePair::handle(const Arrival& arrival) {
  if (!receiver_ || !context_.peer->sent(arrival)) return false;
  if (arrival.packet.verdict == wire::Verdict::kReservedOpcode) {
    receiver_->handle_unsupported(arrival);
    return true;
  }
  const wire::Body& body = arrival.packet.transport.body;
  if (std::holds_alternative<wire::Write>(body) || std::holds_alternative<wire::Probe>(body)) {
    if (failed_ && !receiver_->refusal()) {
      if (std::holds_alternative<wire::Write>(body)) receiver_->turn_away(arrival);
      return false;
    }
    receiver_->handle_request(arrival, may_write_);
    return true;
  }
  if (!sender_ || arrival.packet.trimmed) return false;
  sender_->handle_answer(arrival);
  return true;
}

void QueuePair::report(Time now) {
  if (receiver_) {
    receiver_->report();
    if (const auto refusal = receiver_->refusal(); refusal && !failed_) {
      fail();
      if (context_.listener.refused) context_.listener.refused(*refusal);
    }
  }
  if (sender_) {
    sender_->report(now);
    failed_ = failed_ || sender_->failed();
  }
  for (; failed_ && !receives_.empty(); receives_.pop_front()) {
    context_.listener.completed({receives_.front(), Completion::Kind::kReceive, Status::kFlushed});
  }
}

}  // namespace weft::net
