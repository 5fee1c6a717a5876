#include "device/net/sockets/udp_outbox.h"

#include <netinet/udp.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "network/wire/encode.h"

namespace weft::net {
namespace {

// A shorter payload costs less to copy than to pass to the kernel as a part of its own.
constexpr std::size_t kLeastUncopied = 1024;

template <class Value>
void add_ancillary(msghdr& header, int level, int type, Value value) {
  auto* const place = static_cast<std::uint8_t*>(header.msg_control) + header.msg_controllen;
  const cmsghdr control{CMSG_LEN(sizeof value), level, type};
  std::memcpy(place, &control, sizeof control);
  std::memcpy(place + CMSG_LEN(0), &value, sizeof value);
  header.msg_controllen += CMSG_SPACE(sizeof value);
}

}  // namespace

std::size_t UdpOutbox::add(const Flow& flow, const wire::Envelope& envelope, const Outgoing& packet) {
  if (buffer_.full()) flush();
  Waiting& added = waiting_.emplace_back(Waiting{flow});
  const wire::ByteView payload = packet.payload;
  if (packet.payload_stays && payload.size() >= kLeastUncopied && payload.size() % 4 == 0) {
    const wire::ByteBuffer own = wire::encode_around(envelope, packet.transport, payload, buffer_.room());
    buffer_.keep(own);
    added.parts = {{{own.data(), own.size() - wire::kIcrcSize},
                    {std::bit_cast<void*>(payload.data()), payload.size()},
                    {own.last(wire::kIcrcSize).data(), wire::kIcrcSize}}};
    return added.size = own.size() + payload.size();
  }
  wire::Transport transport = packet.transport;
  // The kernel writes the UDP length.
  if (auto* const nack = std::get_if<wire::Nack>(&transport.body)) nack->trimmed_udp_length.reset();
  added.parts[0] = buffer_.keep(wire::encode_datagram(envelope, transport, payload, buffer_.room()));
  return added.size = added.parts[0].iov_len;
}

// All segments but the last must be of one size.
std::size_t UdpOutbox::length_of_burst(std::size_t first) const {
  const Waiting& head = waiting_[first];
  const std::size_t most = std::min({most_segments_, kLargestBurst / head.size, waiting_.size() - first});
  std::size_t count = 1;
  while (count < most && waiting_[first + count].flow == head.flow &&
         waiting_[first + count].size <= head.size) {
    if (waiting_[first + count++].size < head.size) break;
  }
  return count;
}

msghdr UdpOutbox::header_of(Burst& burst, bool with_label) {
  const std::span<iovec> room = std::span(parts_).subspan(burst.first * kPartsInDatagram);
  std::size_t used = 0;
  for (const Waiting& datagram : std::span(waiting_).subspan(burst.first, burst.count)) {
    for (const iovec& part : datagram.parts) {
      if (used != 0 &&
          static_cast<std::uint8_t*>(room[used - 1].iov_base) + room[used - 1].iov_len == part.iov_base) {
        room[used - 1].iov_len += part.iov_len;
      } else if (part.iov_len != 0) {
        room[used++] = part;
      }
    }
  }
  const Flow& flow = waiting_[burst.first].flow;
  burst.destination = {flow.to, flow.port};
  msghdr header{.msg_name = burst.destination.raw(),
                .msg_namelen = burst.destination.size(),
                .msg_iov = room.data(),
                .msg_iovlen = used,
                .msg_control = &burst.ancillary};
  if (flow.to.version == wire::IpVersion::kV4) {
    add_ancillary(header, IPPROTO_IP, IP_TOS, flow.traffic_class);
  } else {
    add_ancillary(header, IPPROTO_IPV6, IPV6_TCLASS, flow.traffic_class);
    if (with_label) add_ancillary(header, IPPROTO_IPV6, kFlowInfo, htonl(flow.from->port));
  }
  if (burst.count > 1)
    add_ancillary(header, IPPROTO_UDP, UDP_SEGMENT, static_cast<std::uint16_t>(waiting_[burst.first].size));
  return header;
}

// The kernel gives the same errors for two causes, so this tries without each. It cannot segment for an
// interface that computes no checksums. And it refuses any flow label that a socket has not leased, once
// another program has leased one.
void UdpOutbox::retry(const Burst& burst, bool had_label) {
  const int error = errno;
  errors_.note(error);
  if (error != EIO && error != EINVAL) return;
  const Flow& flow = waiting_[burst.first].flow;
  for (std::size_t index = burst.first; index < burst.first + burst.count; ++index) {
    const auto send_alone = [&](bool with_label) {
      Burst alone{index, 1};
      const msghdr header = header_of(alone, with_label);
      return sendmsg(flow.from->socket.get(), &header, 0) >= 0;
    };
    if (send_alone(has_labels_)) {
      if (burst.count > 1 && has_labels_ == had_label) do_without_gso();
    } else if (has_labels_ && flow.to.version == wire::IpVersion::kV6 && send_alone(false)) {
      has_labels_ = false;
    }
  }
}

void UdpOutbox::flush() {
  // Addresses in the buffer keep each socket's packets in the order in which they were queued.
  std::ranges::sort(waiting_, {},
                    [](const Waiting& each) { return std::pair(each.flow.from, each.parts[0].iov_base); });
  for (std::size_t next = 0; next < waiting_.size();) {
    const EvSocket* const from = waiting_[next].flow.from;
    const bool with_label = has_labels_;
    std::size_t count = 0;
    for (; next < waiting_.size() && waiting_[next].flow.from == from; next += bursts_[count++].count) {
      bursts_[count] = {next, length_of_burst(next)};
      messages_[count].msg_hdr = header_of(bursts_[count], with_label);
    }
    send_batch(from->socket.get(), std::span(messages_).first(count),
               [&](std::size_t refused) { retry(bursts_[refused], with_label); });
  }
  waiting_.clear();
  buffer_.clear();
}

}  // namespace weft::net
