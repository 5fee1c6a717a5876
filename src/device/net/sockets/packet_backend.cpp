// MRC's exact frames on packet sockets, one for each plane: with SRv6 if there is a path file, and otherwise
// plain IP for switches that hash.
#include <fmt/core.h>
#include <netpacket/packet.h>

#include <fstream>

#include "core/error.h"
#include "device/net/path_table.h"
#include "device/net/sockets/backend.h"
#include "device/net/sockets/batches.h"
#include "device/net/sockets/system.h"
#include "network/wire/encode.h"
#include "network/wire/ip_layout.h"
#include "network/wire/messages.h"

namespace weft::net {
namespace {

// The source port alone, all that IPv4 has, numbers this many paths.
constexpr std::uint32_t kPathsInPort = 2048;

Descriptor open_packet_socket(const Interface& interface, std::uint16_t ether_type) {
  Descriptor socket;
  try {
    socket = open_socket(AF_PACKET, SOCK_RAW);
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::operation_not_permitted) throw;
    throw InputError({"WEFT_BACKEND"}, "packet sockets need CAP_NET_RAW; run in `weft lab`, or use udp");
  }
  const sockaddr_ll link{
      .sll_family = AF_PACKET, .sll_protocol = htons(ether_type), .sll_ifindex = interface.index};
  or_throw(bind(socket.get(), reinterpret_cast<const sockaddr*>(&link), sizeof link),
           "bind to " + interface.name);
  return socket;
}

class PacketBackend final : public Backend {
 public:
  explicit PacketBackend(const Options& options)
      : address_(options.addresses.front()),
        decoding_{{options.udp_port, options.udp_port}, options.dscps},
        planes_(options.planes()) {
    std::size_t wrapping = wire::ip_size(address_.version) + kUdpSize;
    if (options.path_file) {
      std::ifstream file(*options.path_file);
      if (!file) throw InputError({*options.path_file}, "cannot read the path file that WEFT_PATHS names");
      paths_.emplace(file, *options.path_file, options.planes());
      wrapping += kIpv6Size + (paths_->has_segments() ? kSrhSize : 0);
    }
    const bool outermost_is_v4 = !paths_ && address_.version == wire::IpVersion::kV4;
    for (std::size_t index = 0; index < planes_.size(); ++index) {
      const Interface interface = Interface::named(options.interfaces[index]);
      Plane& plane = planes_[index];
      plane.socket =
          open_packet_socket(interface, outermost_is_v4 ? wire::kEtherTypeIpv4 : wire::kEtherTypeIpv6);
      plane.next_hop = options.next_hops.empty() ? interface.mac : options.next_hops[index];
      attachment_.receive_buffer = enlarge_buffers(plane.socket);
      attachment_.ports.push_back({address_, interface, plane.socket.get()});
    }
    attachment_.mtu = fitting_mtu(options, attachment_, wrapping);
    attachment_.most_evs_per_plane = kPathsInPort;
    attachment_.mirrored = paths_.has_value();
  }

  const Attachment& attachment() const override { return attachment_; }

  std::uint32_t paths_to(const Address& peer) const override {
    if (peer.version != address_.version) return 0;
    const std::uint32_t most = address_.version == wire::IpVersion::kV4 ? kPathsInPort : Ev::kMaxPaths;
    return paths_ ? std::min(paths_->paths_to(peer), most) : most;
  }

  std::string describe_path(const Address& peer, Ev ev) const override {
    if (!paths_) return fmt::format("entropy {:#x}", wire::entropy_of(ev.bits(), address_.version));
    const PathTable::Path& path = paths_->path(peer, ev);
    return wire::address_text(path.destination) +
           (path.segment ? ' ' + wire::address_text(*path.segment) : "");
  }

  std::optional<Ev> echoed_ev(std::uint32_t entropy) const override {
    const Ev ev = Ev::from_bits(static_cast<std::uint16_t>(wire::ev_in(entropy)));
    return ev.plane() < planes_.size() ? std::optional(ev) : std::nullopt;
  }

  std::size_t queue(const Outgoing& packet) override {
    if (buffer_.full()) flush();
    Plane& plane = planes_[packet.ev.plane()];
    wire::Envelope envelope{.source_mac = attachment_.ports[packet.ev.plane()].interface.mac,
                            .destination_mac = plane.next_hop,
                            .ip = ip_header(address_, packet, *decoding_.dscps),
                            .destination_port = decoding_.ports[0]};
    const bool has_route = packet.value != nullptr && packet.value->route;
    envelope.set_entropy(packet.value != nullptr && !has_route
                             ? packet.value->entropy
                             : wire::entropy_of(packet.ev.bits(), address_.version));
    if (paths_) {
      const PathTable::Path& path =
          has_route ? *packet.value->route : paths_->path(packet.to.addresses[packet.ev.plane()], packet.ev);
      wire::Ip& outer = envelope.outer.emplace(envelope.ip);
      outer.version = wire::IpVersion::kV6;
      outer.source = address_.gid();
      outer.destination = path.destination;
      if (path.segment) envelope.srh = {.segments_left = 1, .segment = *path.segment};
    }
    plane.waiting.push_back(
        buffer_.keep(wire::encode_frame(envelope, packet.transport, packet.payload, buffer_.room())));
    return plane.waiting.back().iov_len;
  }

  void flush() override {
    for (Plane& plane : planes_) {
      std::size_t count = 0;
      for (iovec& frame : plane.waiting) messages_[count++].msg_hdr = {.msg_iov = &frame, .msg_iovlen = 1};
      send_batch(plane.socket.get(), std::span(messages_).first(count),
                 [&](std::size_t /*lost*/) { errors_.note(errno); });
      plane.waiting.clear();
    }
    buffer_.clear();
  }

  SendErrors send_errors() const override { return errors_; }

  bool receive(std::uint32_t plane, const Receiver& receiver) override {
    for (const mmsghdr& message : batch_.read(planes_[plane].socket.get())) {
      const wire::Decoded decoded = wire::decode_frame(ReceiveBatch::bytes(message), decoding_);
      // The socket also sees the host's other traffic.
      const wire::Ip& ip = decoded.envelope.ip;
      if (decoded.has_addresses && decoded.verdict != wire::Verdict::kOtherPort &&
          Address{ip.version, ip.destination} == address_) {
        receiver(decoded);
      }
    }
    return batch_.was_full();
  }

 private:
  struct Plane {
    Descriptor socket;
    wire::MacAddress next_hop{};
    std::vector<iovec> waiting;
  };

  Attachment attachment_;
  Address address_;
  wire::DecodeOptions decoding_;
  std::optional<PathTable> paths_;
  std::vector<Plane> planes_;
  ReceiveBatch batch_{64, SendBuffer::kLargestPacket};
  SendBuffer buffer_;
  SendErrors errors_;
  std::array<mmsghdr, SendBuffer::kPackets> messages_{};
};

}  // namespace

std::unique_ptr<Backend> open_packet_backend(const Options& options) {
  return std::make_unique<PacketBackend>(options);
}

}  // namespace weft::net
