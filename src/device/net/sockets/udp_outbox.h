// UDP datagrams that wait to be sent together. Those of one socket and destination enter the kernel as one
// buffer, which it segments (GSO). Each is still a datagram of its own.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/descriptor.h"
#include "device/net/sockets/backend.h"
#include "device/net/sockets/batches.h"

namespace weft::net {

inline constexpr int kFlowInfo = 11;  // IPV6_FLOWINFO, whose header clashes with the C library's

// The socket of one EV. Over IPv6 its port is the flow label too.
struct EvSocket {
  Descriptor socket;
  std::uint16_t port = 0;
};

class UdpOutbox {
 public:
  static constexpr std::size_t kLargestBurst = 65'000;

  // What the datagrams of a burst have in common.
  struct Flow {
    const EvSocket* from = nullptr;
    Address to;
    std::uint16_t port = 0;
    int traffic_class = 0;

    bool operator==(const Flow&) const = default;
  };

  UdpOutbox() { waiting_.reserve(SendBuffer::kPackets); }

  // Returns the size of the datagram.
  std::size_t add(const Flow& flow, const wire::Envelope& envelope, const Outgoing& packet);
  void flush();

  void do_without_gso() { most_segments_ = 1; }
  const SendErrors& errors() const { return errors_; }

 private:
  static constexpr std::size_t kPartsInDatagram = 3;

  struct Waiting {
    Flow flow;
    std::array<iovec, kPartsInDatagram> parts{};  // the whole; or the headers, the payload and the iCRC
    std::size_t size = 0;
  };
  struct Burst {
    std::size_t first = 0;  // in `waiting_`
    std::size_t count = 0;
    SocketAddress destination;
    Ancillary ancillary;
  };

  std::size_t length_of_burst(std::size_t first) const;
  msghdr header_of(Burst& burst, bool with_label);
  void retry(const Burst& burst, bool had_label);

  SendBuffer buffer_;
  std::vector<Waiting> waiting_;
  std::array<Burst, SendBuffer::kPackets> bursts_{};
  std::array<mmsghdr, SendBuffer::kPackets> messages_{};
  std::array<iovec, SendBuffer::kPackets * kPartsInDatagram> parts_{};
  std::size_t most_segments_ = 64;
  bool has_labels_ = true;
  SendErrors errors_;
};

}  // namespace weft::net
