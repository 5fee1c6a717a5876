// One end of a connection. It first learns to receive and then to send, as a verbs QP does in RTR and RTS.
// When either half fails the whole does, and all that is posted then or later is flushed.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include "device/net/receiver.h"
#include "device/net/sender.h"

namespace weft::net {

class QueuePair {
 public:
  explicit QueuePair(QpContext context) : context_(std::move(context)) {}

  std::uint32_t number() const { return context_.number; }
  bool failed() const { return failed_; }
  const Peer* peer() const { return context_.peer.get(); }
  // Null until it can send.
  Sender* sender() { return sender_ ? &*sender_ : nullptr; }
  const Sender* sender() const { return sender_ ? &*sender_ : nullptr; }
  std::size_t posted_receives() const { return receives_.size(); }
  QpStatistics& statistics() { return context_.statistics; }

  QpFeatures& features() { return context_.features; }
  void allow_remote_writes(bool allowed) { may_write_ = allowed; }
  void start_receiving(const ReceiveSetup& setup, std::shared_ptr<Peer> peer);
  void start_sending(const SendSetup& setup, Time now);
  // Needs a QP that can send or has failed.
  void post_write(Time now, WriteRequest request);
  void post_receive(std::uint64_t id);
  void fail();
  // Returns the QP to its initial state. Work that was posted never completes.
  void reset();

  // False if the packet is not from the peer, or the QP is in no state to take it.
  bool handle(const Arrival& arrival);
  // Tells the listener what has happened.
  void report(Time now);

 private:
  friend class Nic;

  QpContext context_;
  std::deque<std::uint64_t> receives_;
  std::optional<Receiver> receiver_;
  std::optional<Sender> sender_;
  bool may_write_ = true;
  bool failed_ = false;
  bool is_active_ = false;  // in the Nic's list
};

}  // namespace weft::net
