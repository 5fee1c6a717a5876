// One packet socket for the lab's end of every veth. Frames come through a ring, which an ordinary user may
// make larger than a socket's buffer, and which tells when each was sent however late it is read.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "core/descriptor.h"
#include "device/lab/delivery.h"
#include "network/wire/bit_fields.h"

namespace weft::lab {

class FrameSocket {
 public:
  // `age` is how long ago the host sent the frame.
  using Reader = std::function<void(HostPort from, wire::ByteView frame, Time age)>;

  explicit FrameSocket(std::uint32_t mtu);
  FrameSocket(const FrameSocket&) = delete;
  FrameSocket& operator=(const FrameSocket&) = delete;
  ~FrameSocket();

  // Readable while frames wait.
  int descriptor() const { return socket_.get(); }

  // Takes the frames that wait, up to a ringful.
  void receive(const Reader& read);
  void send(std::span<Delivery> deliveries);

  // The frames so far that found the ring full, or that the kernel would not take.
  std::uint64_t missed();

 private:
  Descriptor socket_;
  std::uint32_t slot_size_;
  std::uint32_t next_slot_ = 0;
  std::uint8_t* ring_ = nullptr;
  std::uint64_t missed_ = 0;
};

}  // namespace weft::lab
