// A requestor's messages, from posting to completion, and how they are cut into packets.
#pragma once

#include <cstdint>
#include <optional>

#include "core/containers/message_ring.h"
#include "network/mrc/messages.h"

namespace weft::mrc {

inline constexpr std::uint32_t kMaxMessageLength = 1U << 31;

struct WorkRequest {
  std::uint64_t id = 0;  // the caller's, returned in the completion
  std::uint64_t remote_address = 0;
  std::uint32_t length = 0;  // up to kMaxMessageLength
  std::optional<std::uint32_t> immediate;
};

class SendQueue {
 public:
  struct Message {
    WorkRequest request;
    Sequence first = 0;
    Sequence end = 0;  // past its last packet
    std::uint16_t msn = 0;
    std::uint16_t rqmsn = 0;
  };

  SendQueue(Sequence first, std::uint32_t mtu, std::uint32_t max_immediates)
      : end_(first), sendable_end_(first), mtu_(mtu), immediates_allowed_(max_immediates) {}

  bool empty() const { return messages_.empty(); }
  const Message& oldest() const { return messages_.oldest(); }
  // Past the last packet that may be sent before another immediate completes.
  Sequence sendable_end() const { return sendable_end_; }

  void post(const WorkRequest& request);
  void pop_oldest();

  const Message& message_of(Sequence sequence) { return messages_.holding(sequence); }

  // For one that is neither the first nor the last.
  Write middle_packet(const Message& message, Sequence sequence) const {
    return {.psn = psn_of(sequence),
            .address = message.request.remote_address + offset_of(message, sequence),
            .message_length = message.request.length,
            .msn = message.msn,
            .rqmsn = message.rqmsn,
            .payload = static_cast<std::uint16_t>(mtu_)};
  }
  Write packet(const Message& message, Sequence sequence) const {
    Write write = middle_packet(message, sequence);
    write.first = sequence == message.first;
    write.last = sequence + 1 == message.end;
    if (!write.last) return write;
    write.payload = static_cast<std::uint16_t>(message.request.length - offset_of(message, sequence));
    write.has_immediate = message.request.immediate.has_value();
    write.immediate = message.request.immediate.value_or(0);
    return write;
  }

 private:
  std::uint32_t offset_of(const Message& message, Sequence sequence) const {
    return static_cast<std::uint32_t>(sequence - message.first) * mtu_;
  }
  void admit();

  MessageRing<Message> messages_;
  Sequence end_;
  Sequence sendable_end_;
  std::uint32_t mtu_;
  std::uint32_t immediates_allowed_;  // beyond those that are admitted
  std::uint32_t admitted_ = 0;        // messages that lie below sendable_end_
  std::uint16_t msn_ = 0;
  std::uint16_t rqmsn_ = 0;
};

}  // namespace weft::mrc
