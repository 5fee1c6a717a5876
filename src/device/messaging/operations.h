// What an application gives an endpoint, and what it gets back.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "device/messaging/protocol.h"
#include "device/net/work.h"

namespace weft::messaging {

struct Operation {
  void* context = nullptr;
  bool is_receive = false;
  bool tagged = false;
  bool reported = true;   // the application wants to hear of its success
  bool discards = false;  // a receive that wants none of the bytes
  // Held by all that still use a buffer which takes many messages.
  std::shared_ptr<const void> shared_buffer;
};

struct Send {
  Operation operation;
  Label label;
  wire::ByteView bytes;            // beyond kLargestEager, they must stay until the send completes
  std::vector<std::uint8_t> copy;  // in place of `bytes`
  bool awaits_match = false;
};

struct Receive {
  Operation operation;
  wire::ByteBuffer buffer;
  std::optional<Name> source;
  std::uint64_t tag = 0;
  std::uint64_t ignored_bits = 0;
  // If set, the buffer takes one message after another until it has less room than this.
  std::optional<std::size_t> least_room;
};

enum class Outcome : std::uint8_t {
  kDone,
  kTruncated,
  kCancelled,
  kNoMessage,    // for a peek
  kUnreachable,  // the peer has not answered for the device's peer timeout, or there is no path to it
  kClosed,       // by the peer
  kBroken,       // one end has refused what the other sent
};

struct Completion {
  Operation operation;
  Outcome outcome = Outcome::kDone;
  Label label;
  std::optional<Name> peer;
  wire::ByteBuffer filled;
  int send_error = 0;         // an errno, if the kernel refused packets to an unreachable peer
  bool frees_buffer = false;  // it is the last to use a buffer that takes many messages
};

struct Statistics {
  std::uint64_t sent_bytes = 0;
  std::uint64_t received_bytes = 0;
  Counters counters;
  Time longest_stall;
};

}  // namespace weft::messaging
