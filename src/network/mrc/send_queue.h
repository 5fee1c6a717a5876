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

  Write packet(const Message& message, Sequence sequence) const {
    const WorkRequest& request = message.request;
    const std::uint32_t offset = static_cast<std::uint32_t>(sequence - message.first) * mtu_;
    const bool last = sequence + 1 == message.end;
    const bool has_immediate = last && request.immediate;
    return {.psn = psn_of(sequence),
            .address = request.remote_address + offset,
            .message_length = request.length,
            .immediate = has_immediate ? *request.immediate : 0,
            .msn = message.msn,
            .rqmsn = message.rqmsn,
            .payload = static_cast<std::uint16_t>(last ? request.length - offset : mtu_),
            .first = offset == 0,
            .last = last,
            .has_immediate = has_immediate};
  }

 private:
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
