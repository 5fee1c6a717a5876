// MRC in ordinary UDP. Each plane has a socket that receives, and one for each EV that sends: an EV is that
// socket's source port and, over IPv6, a flow label.
//
// A batch is sorted by EV, and the packets of one EV enter the kernel as one buffer, which it segments (GSO).
// Each is still a datagram of its own, on the EV that the requestor chose for it.
#include <fmt/core.h>
#include <netinet/udp.h>

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "core/error.h"
#include "device/net/sockets/backend.h"
#include "device/net/sockets/batches.h"
#include "device/net/sockets/system.h"
#include "network/wire/encode.h"
#include "network/wire/ip_layout.h"

namespace weft::net {
namespace {

constexpr int kFlowInfo = 11;  // IPV6_FLOWINFO, whose header clashes with the C library's
constexpr std::uint32_t kFlowLabelMask = 0xFFFFF;
constexpr std::uint32_t kMostSocketsPerPlane = 64;
constexpr unsigned kDeviceSlots = 256;
constexpr std::size_t kLargestBurst = 65'000;
constexpr std::size_t kMostSegments = 64;

template <class Value>
void add_ancillary(msghdr& header, int level, int type, Value value) {
  auto* const place = static_cast<std::uint8_t*>(header.msg_control) + header.msg_controllen;
  const cmsghdr control{CMSG_LEN(sizeof value), level, type};
  std::memcpy(place, &control, sizeof control);
  std::memcpy(place + CMSG_LEN(0), &value, sizeof value);
  header.msg_controllen += CMSG_SPACE(sizeof value);
}

// Fills in what the IP header said, and returns the size of the datagrams that the kernel joined, or zero.
std::size_t read_ancillary(msghdr& header, wire::Ip& ip) {
  std::size_t segment = 0;
  for (cmsghdr* control = CMSG_FIRSTHDR(&header); control != nullptr;
       control = CMSG_NXTHDR(&header, control)) {
    const auto is = [&](int level, int type) {
      return control->cmsg_level == level && control->cmsg_type == type;
    };
    std::uint32_t value = *CMSG_DATA(control);
    if (control->cmsg_len >= CMSG_LEN(sizeof value)) std::memcpy(&value, CMSG_DATA(control), sizeof value);
    if (is(IPPROTO_UDP, UDP_GRO)) segment = value;
    if (is(IPPROTO_IPV6, kFlowInfo)) ip.flow_label = ntohl(value) & kFlowLabelMask;
    if (is(IPPROTO_IP, IP_TOS) || is(IPPROTO_IPV6, IPV6_TCLASS)) {
      ip.dscp = static_cast<std::uint8_t>(value >> 2);
      ip.ecn = static_cast<wire::Ecn>(value & 3);
    }
  }
  return segment;
}

// Empty if the port is taken.
Descriptor bound_socket(const Address& address, std::uint16_t port) {
  Descriptor socket = open_socket(address.family(), SOCK_DGRAM);
  const SocketAddress local(address, port);
  const int result = bind(socket.get(), local.raw(), local.size());
  if (result != 0 && errno == EADDRINUSE && port != 0) return {};
  or_throw(result, "bind to " + address.text());
  return socket;
}

class UdpBackend final : public Backend {
 public:
  explicit UdpBackend(const Options& options) : first_port_(options.udp_port), dscps_(options.dscps) {
    for (const Address& address : options.addresses.empty() ? std::vector{kLoopback} : options.addresses) {
      attachment_.ports.push_back({address, Interface::holding(address)});
    }
    version_ = attachment_.ports.front().address.version;
    attachment_.mtu = fitting_mtu(options, attachment_, wire::ip_size(version_) + kUdpSize);
    attachment_.most_evs_per_plane = std::min(options.evs_per_plane(), kMostSocketsPerPlane);
    open_receivers();
    open_senders();
    waiting_.reserve(SendBuffer::kPackets);
  }

  const Attachment& attachment() const override { return attachment_; }

  std::uint32_t paths_to(const Address& peer) const override {
    return peer.version == version_ && !peer.is_wildcard() ? attachment_.most_evs_per_plane : 0;
  }

  std::string describe_path(const Address& /*peer*/, Ev ev) const override {
    return fmt::format("{} port {}", attachment_.ports[ev.plane()].address.text(), sender_of(ev).port);
  }

  std::optional<Ev> echoed_ev(std::uint32_t entropy) const override {
    const auto found = ev_by_port_.find(static_cast<std::uint16_t>(entropy));
    return found == ev_by_port_.end() ? std::nullopt : std::optional(found->second);
  }

  std::size_t queue(const Outgoing& packet) override {
    if (buffer_.full()) flush();
    const Sender& sender = sender_of(packet.ev);
    const wire::Envelope envelope{
        .ip = ip_header(attachment_.ports[packet.ev.plane()].address, packet, dscps_),
        .source_port = sender.port,
        .destination_port = port_of(packet.to.slot)};
    wire::Transport transport = packet.transport;
    // The kernel writes the UDP length.
    if (auto* const nack = std::get_if<wire::Nack>(&transport.body)) nack->trimmed_udp_length.reset();
    const iovec bytes =
        buffer_.keep(wire::encode_datagram(envelope, transport, packet.payload, buffer_.room()));
    waiting_.push_back({{&sender, packet.to.addresses[packet.ev.plane()], envelope.destination_port,
                         envelope.ip.dscp << 2 | static_cast<int>(envelope.ip.ecn)},
                        bytes});
    return kEthernetSize + wire::ip_size(version_) + kUdpSize + bytes.iov_len;
  }

  void flush() override {
    // Addresses in the buffer keep each socket's packets in the order in which they were queued.
    std::ranges::sort(waiting_, {}, [](const Waiting& packet) {
      return std::pair(packet.flow.sender, packet.bytes.iov_base);
    });
    for (std::size_t next = 0; next < waiting_.size();) {
      const Sender* const sender = waiting_[next].flow.sender;
      std::size_t count = 0;
      while (next < waiting_.size() && waiting_[next].flow.sender == sender) next = add_burst(next, count++);
      send_batch(sender->socket.get(), std::span(messages_).first(count), [&](const msghdr& burst) {
        // An old kernel, or an interface that cannot compute checksums.
        if (burst.msg_iovlen > 1 && (errno == EIO || errno == EINVAL)) segments_ = 1;
      });
    }
    waiting_.clear();
    buffer_.clear();
  }

  bool receive(std::uint32_t plane, const Receiver& receiver) override {
    for (mmsghdr& message : batch_.read(receivers_[plane].get())) {
      const SocketAddress& source = ReceiveBatch::source(message);
      wire::Envelope envelope{.ip = {.version = version_,
                                     .source = source.address().bytes,
                                     .destination = attachment_.ports[plane].address.bytes},
                              .source_port = source.port(),
                              .destination_port = port_of(*attachment_.slot)};
      const std::size_t segment = read_ancillary(message.msg_hdr, envelope.ip);
      for (wire::ByteView rest = ReceiveBatch::bytes(message); !rest.empty();) {
        const std::size_t size = segment == 0 ? rest.size() : std::min(segment, rest.size());
        receiver(wire::decode_datagram(envelope, rest.first(size), dscps_));
        rest = rest.subspan(size);
      }
    }
    return batch_.was_full();
  }

 private:
  struct Sender {
    Descriptor socket;
    std::uint16_t port = 0;
  };
  // What the packets of a burst have in common.
  struct Flow {
    const Sender* sender = nullptr;
    Address to;
    std::uint16_t port = 0;
    int traffic_class = 0;

    bool operator==(const Flow&) const = default;
  };
  struct Waiting {
    Flow flow;
    iovec bytes{};
  };

  std::uint16_t port_of(unsigned slot) const { return static_cast<std::uint16_t>(first_port_ + slot); }

  const Sender& sender_of(Ev ev) const {
    return senders_[ev.plane() * attachment_.most_evs_per_plane + ev.path() % attachment_.most_evs_per_plane];
  }

  // Takes the first port that is free in every plane.
  void open_receivers() {
    for (unsigned slot = 0; receivers_.size() < attachment_.ports.size(); ++slot) {
      if (slot == kDeviceSlots) {
        throw InputError({"WEFT_UDP_PORT"},
                         fmt::format("ports {} to {} are all taken", first_port_, port_of(slot - 1)));
      }
      attachment_.slot = static_cast<std::uint8_t>(slot);
      receivers_.clear();
      for (const Attachment::Port& port : attachment_.ports) {
        Descriptor socket = bound_socket(port.address, port_of(slot));
        if (socket.get() >= 0) receivers_.push_back(std::move(socket));
      }
    }
    for (std::size_t plane = 0; plane < receivers_.size(); ++plane) {
      const Descriptor& socket = receivers_[plane];
      attachment_.ports[plane].fd = socket.get();
      attachment_.receive_buffer = enlarge_buffers(socket);
      set_option(socket, IPPROTO_UDP, UDP_GRO, 1);
      if (version_ == wire::IpVersion::kV4) {
        set_option(socket, IPPROTO_IP, IP_RECVTOS, 1);
      } else {
        set_option(socket, IPPROTO_IPV6, IPV6_RECVTCLASS, 1);
        set_option(socket, IPPROTO_IPV6, kFlowInfo, 1);
      }
    }
  }

  void open_senders() {
    // Over IPv4 only the port is echoed, so no two planes may use the same.
    std::vector<Descriptor> repeated;
    for (std::uint32_t plane = 0; plane < attachment_.ports.size(); ++plane) {
      for (std::uint32_t path = 0; path < attachment_.most_evs_per_plane;) {
        Descriptor socket = bound_socket(attachment_.ports[plane].address, 0);
        const std::uint16_t port = SocketAddress::local_end(socket.get()).port();
        if (!ev_by_port_.emplace(port, Ev(plane, path)).second) {
          repeated.push_back(std::move(socket));
          continue;
        }
        enlarge_buffers(socket);
        set_option(socket, SOL_SOCKET, SO_RCVBUF, 0);  // nobody reads it
        if (version_ == wire::IpVersion::kV4) {
          set_option(socket, IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_PROBE);
        } else {
          set_option(socket, IPPROTO_IPV6, IPV6_MTU_DISCOVER, IPV6_PMTUDISC_PROBE);
        }
        if (!set_option(socket, IPPROTO_UDP, UDP_SEGMENT, 0)) segments_ = 1;
        senders_.push_back({std::move(socket), port});
        ++path;
      }
    }
  }

  // Makes message `index` of the packets from `first` on, and returns the first that it left. All segments
  // but the last must be of one size.
  std::size_t add_burst(std::size_t first, std::size_t index) {
    const auto& [flow, bytes] = waiting_[first];
    const std::size_t most = std::min({segments_, kLargestBurst / bytes.iov_len, waiting_.size() - first});
    std::size_t end = first;
    while (end - first < most && waiting_[end].flow == flow && waiting_[end].bytes.iov_len <= bytes.iov_len) {
      parts_[end] = waiting_[end].bytes;
      if (parts_[end++].iov_len < bytes.iov_len) break;
    }
    destinations_[index] = {flow.to, flow.port};
    msghdr& header = messages_[index].msg_hdr = {.msg_name = destinations_[index].raw(),
                                                 .msg_namelen = destinations_[index].size(),
                                                 .msg_iov = &parts_[first],
                                                 .msg_iovlen = end - first,
                                                 .msg_control = &ancillaries_[index]};
    if (version_ == wire::IpVersion::kV4) {
      add_ancillary(header, IPPROTO_IP, IP_TOS, flow.traffic_class);
    } else {
      add_ancillary(header, IPPROTO_IPV6, IPV6_TCLASS, flow.traffic_class);
      add_ancillary(header, IPPROTO_IPV6, kFlowInfo, htonl(flow.sender->port));
    }
    if (end - first > 1)
      add_ancillary(header, IPPROTO_UDP, UDP_SEGMENT, static_cast<std::uint16_t>(bytes.iov_len));
    return end;
  }

  Attachment attachment_;
  wire::IpVersion version_{};
  std::uint16_t first_port_;
  wire::Dscps dscps_;
  std::vector<Descriptor> receivers_;  // by plane
  std::vector<Sender> senders_;        // plane after plane
  std::unordered_map<std::uint16_t, Ev> ev_by_port_;
  std::size_t segments_ = kMostSegments;

  ReceiveBatch batch_{16, 1 << 16};
  SendBuffer buffer_;
  std::vector<Waiting> waiting_;
  std::array<iovec, SendBuffer::kPackets> parts_{};
  std::array<mmsghdr, SendBuffer::kPackets> messages_{};
  std::array<SocketAddress, SendBuffer::kPackets> destinations_{};
  std::array<Ancillary, SendBuffer::kPackets> ancillaries_{};
};

}  // namespace

std::unique_ptr<Backend> open_udp_backend(const Options& options) {
  return std::make_unique<UdpBackend>(options);
}

}  // namespace weft::net
