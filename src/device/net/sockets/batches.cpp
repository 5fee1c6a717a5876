#include "device/net/sockets/batches.h"

#include <algorithm>

namespace weft::net {

ReceiveBatch::ReceiveBatch(std::size_t messages, std::size_t message_size)
    : bytes_(messages * message_size), slots_(messages), messages_(messages) {
  for (std::size_t index = 0; index < messages; ++index) {
    slots_[index].buffer = {&bytes_[index * message_size], message_size};
    offer(index);
  }
}

void ReceiveBatch::offer(std::size_t index) {
  Slot& slot = slots_[index];
  messages_[index].msg_hdr = {.msg_name = &slot.source,
                              .msg_namelen = sizeof slot.source,
                              .msg_iov = &slot.buffer,
                              .msg_iovlen = 1,
                              .msg_control = &slot.ancillary,
                              .msg_controllen = sizeof slot.ancillary};
}

std::span<mmsghdr> ReceiveBatch::read(int socket) {
  for (std::size_t index = 0; index < filled_; ++index) offer(index);
  // An error is an empty socket, or the one report that an interface went down.
  const int count = recvmmsg(socket, messages_.data(), static_cast<unsigned>(messages_.size()), 0, nullptr);
  filled_ = static_cast<std::size_t>(std::max(count, 0));
  return std::span(messages_).first(filled_);
}

}  // namespace weft::net
