// MRC in ordinary UDP. Each plane has a socket that receives, and one for each EV that sends: an EV is that
// socket's source port and, over IPv6, a flow label.
#include <fmt/core.h>
#include <netinet/udp.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <unordered_map>

#include "core/error.h"
#include "device/net/sockets/backend.h"
#include "device/net/sockets/batches.h"
#include "device/net/sockets/system.h"
#include "device/net/sockets/udp_outbox.h"
#include "network/wire/encode.h"
#include "network/wire/ip_layout.h"

namespace weft::net {
namespace {

constexpr std::uint32_t kFlowLabelMask = 0xFFFFF;
constexpr std::uint32_t kMostSocketsPerPlane = 64;
constexpr unsigned kDeviceSlots = 256;
// With a small MTU, more packets in a row would leave one path with much of a window.
constexpr std::size_t kMostPacketsPerEv = 32;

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
    // A link of known rate is the bottleneck, and there single packets spread the load best.
    if (!options.rate) {
      const std::size_t datagram = wire::datagram_size({.bth = {.ts = true}}, attachment_.mtu);
      attachment_.packets_per_ev =
          static_cast<std::uint32_t>(std::min(UdpOutbox::kLargestBurst / datagram, kMostPacketsPerEv));
    }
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

  std::shared_ptr<const void> reserve(std::uint32_t plane, const EvValue& value) override {
    std::erase_if(chosen_, [](const auto& entry) { return entry.second.expired(); });
    const auto port = static_cast<std::uint16_t>(value.entropy);
    std::shared_ptr<EvSocket> socket = chosen_[{plane, port}].lock();
    if (socket) return socket;
    if (port == 0) throw std::system_error(EINVAL, std::generic_category());
    socket = std::make_shared<EvSocket>(EvSocket{bound_socket(attachment_.ports[plane].address, port), port});
    if (socket->socket.get() < 0) throw std::system_error(EADDRINUSE, std::generic_category());
    set_up_sender(socket->socket);
    chosen_[{plane, port}] = socket;
    return socket;
  }

  std::size_t queue(const Outgoing& packet) override {
    const std::uint32_t plane = packet.ev.plane();
    const EvSocket* const sender =
        packet.value == nullptr
            ? &sender_of(packet.ev)
            : chosen_.at({plane, static_cast<std::uint16_t>(packet.value->entropy)}).lock().get();
    const wire::Envelope envelope{.ip = ip_header(attachment_.ports[plane].address, packet, dscps_),
                                  .source_port = sender->port,
                                  .destination_port = port_of(packet.to.slot)};
    const UdpOutbox::Flow flow{sender, packet.to.addresses[plane], envelope.destination_port,
                               envelope.ip.dscp << 2 | static_cast<int>(envelope.ip.ecn)};
    return kEthernetSize + wire::ip_size(version_) + kUdpSize + outbox_.add(flow, envelope, packet);
  }

  void flush() override { outbox_.flush(); }
  SendErrors send_errors() const override { return outbox_.errors(); }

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
  std::uint16_t port_of(unsigned slot) const { return static_cast<std::uint16_t>(first_port_ + slot); }

  const EvSocket& sender_of(Ev ev) const {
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
        set_up_sender(socket);
        senders_.push_back({std::move(socket), port});
        ++path;
      }
    }
  }

  void set_up_sender(const Descriptor& socket) {
    enlarge_buffers(socket);
    set_option(socket, SOL_SOCKET, SO_RCVBUF, 0);  // nobody reads it
    if (version_ == wire::IpVersion::kV4) {
      set_option(socket, IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_PROBE);
    } else {
      set_option(socket, IPPROTO_IPV6, IPV6_MTU_DISCOVER, IPV6_PMTUDISC_PROBE);
    }
    if (!set_option(socket, IPPROTO_UDP, UDP_SEGMENT, 0)) outbox_.do_without_gso();
  }

  Attachment attachment_;
  wire::IpVersion version_{};
  std::uint16_t first_port_;
  wire::Dscps dscps_;
  std::vector<Descriptor> receivers_;  // by plane
  std::vector<EvSocket> senders_;      // plane after plane
  std::unordered_map<std::uint16_t, Ev> ev_by_port_;
  std::map<std::pair<std::uint32_t, std::uint16_t>, std::weak_ptr<EvSocket>> chosen_;  // by plane and port

  ReceiveBatch batch_{8, 1 << 16};
  UdpOutbox outbox_;
};

}  // namespace

std::unique_ptr<Backend> open_udp_backend(const Options& options) {
  return std::make_unique<UdpBackend>(options);
}

}  // namespace weft::net
