// Many packets in one system call.
#pragma once

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "device/net/sockets/address.h"
#include "network/wire/bit_fields.h"

namespace weft::net {

// Room for the control messages of one datagram.
struct alignas(cmsghdr) Ancillary {
  std::array<std::uint8_t, 3 * CMSG_SPACE(sizeof(int))> bytes{};
};

class ReceiveBatch {
 public:
  ReceiveBatch(std::size_t messages, std::size_t message_size);

  // The datagrams that wait in the socket, or as many as fit. They are valid until the next call.
  std::span<mmsghdr> read(int socket);
  bool was_full() const { return filled_ == messages_.size(); }

  static wire::ByteView bytes(const mmsghdr& message) {
    return {static_cast<const std::uint8_t*>(message.msg_hdr.msg_iov->iov_base), message.msg_len};
  }
  static const SocketAddress& source(const mmsghdr& message) {
    return *static_cast<const SocketAddress*>(message.msg_hdr.msg_name);
  }

 private:
  struct Slot {
    iovec buffer{};
    SocketAddress source;
    Ancillary ancillary;
  };

  void offer(std::size_t index);

  std::vector<std::uint8_t> bytes_;
  std::vector<Slot> slots_;
  std::vector<mmsghdr> messages_;
  std::size_t filled_ = 0;
};

// The bytes of the packets that wait to be sent together.
class SendBuffer {
 public:
  static constexpr std::size_t kPackets = 128;
  static constexpr std::size_t kLargestPacket = 4352;

  bool full() const { return packets_ == kPackets; }
  wire::ByteBuffer room() { return wire::ByteBuffer(bytes_).subspan(used_, kLargestPacket); }
  // `packet` is the start of room().
  iovec keep(wire::ByteBuffer packet) {
    used_ += packet.size();
    ++packets_;
    return {packet.data(), packet.size()};
  }
  void clear() { used_ = packets_ = 0; }

 private:
  std::vector<std::uint8_t> bytes_ = std::vector<std::uint8_t>(kPackets * kLargestPacket);
  std::size_t used_ = 0;
  std::size_t packets_ = 0;
};

// Calls `refused`, with errno set, with the position of each message that the kernel would not take.
void send_batch(int socket, std::span<mmsghdr> messages, const auto& refused, int flags = 0) {
  for (std::size_t next = 0; next < messages.size();) {
    const int sent = sendmmsg(socket, &messages[next], static_cast<unsigned>(messages.size() - next), flags);
    if (sent < 0) refused(next);
    next += sent < 0 ? 1 : static_cast<std::size_t>(sent);
  }
}

}  // namespace weft::net
