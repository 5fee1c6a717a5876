#include "network/wire/unwrap.h"

#include <algorithm>

#include "network/wire/ip_layout.h"

namespace weft::wire {
namespace {

constexpr std::size_t kVlanTagSize = 4;
constexpr std::size_t kExtensionUnit = 8;

constexpr bool is_vlan(std::uint64_t type) { return type == 0x8100 || type == 0x88A8 || type == 0x9100; }

constexpr bool is_extension(Protocol next) {
  return next == Protocol::kHopByHop || next == Protocol::kRouting || next == Protocol::kDestinationOptions;
}

struct LinkHeader {
  std::size_t size = 0;
  std::optional<std::size_t> ether_type_at;
};

constexpr LinkHeader header_of(LinkLayer link) {
  switch (link) {
    case LinkLayer::kEthernet:
      return {kEthernetSize, 12};
    case LinkLayer::kLinuxCooked:
      return {16, 14};
    case LinkLayer::kLinuxCooked2:
      return {20, 0};
    case LinkLayer::kBsdLoopback:
      return {4, std::nullopt};
    case LinkLayer::kRawIp:
      break;
  }
  return {};
}

// Steps through a frame's headers. Each step returns false once it has set the verdict.
class Unwrapper {
 public:
  Unwrapper(ByteView frame, std::size_t wire_size, Envelope& envelope)
      : frame_(frame), wire_size_(std::max(wire_size, frame.size())), envelope_(envelope) {}

  Verdict unwrap(LinkLayer link, Datagram& datagram) {
    if (!pass_link(link) || !pass_ip()) return verdict_;
    const std::size_t outer_end = ip_end_;
    if (version_ == IpVersion::kV6 && (next_ == Protocol::kIpv6 || next_ == Protocol::kIpv4)) {
      envelope_.outer = envelope_.ip;
      envelope_.srh = srh_;
      version_ = next_ == Protocol::kIpv6 ? IpVersion::kV6 : IpVersion::kV4;
      if (!pass_ip()) return verdict_;
    }
    if (next_ != Protocol::kUdp) return next_ == Protocol::kFragment ? Verdict::kFragment : Verdict::kNotUdp;
    if (!require(kUdpSize)) return verdict_;
    envelope_.source_port = static_cast<std::uint16_t>(kUdpSourcePort.load(here()));
    envelope_.destination_port = static_cast<std::uint16_t>(kUdpDestinationPort.load(here()));
    at_ += kUdpSize;
    if (std::min(outer_end, ip_end_) < at_) return Verdict::kBadIpHeader;
    datagram = {.ip_and_udp = frame_.subspan(ip_start_, at_ - ip_start_),
                .bytes = frame_.subspan(at_),
                .size_on_wire = wire_size_ - at_,
                .size_by_outer = outer_end - at_,
                .size_by_inner = ip_end_ - at_};
    return Verdict::kMrc;
  }

 private:
  const std::uint8_t* here() const { return frame_.data() + at_; }

  bool stop(Verdict verdict) {
    verdict_ = verdict;
    return false;
  }

  bool require(std::size_t size) {
    if (at_ + size <= frame_.size()) return true;
    return stop(at_ + size <= wire_size_ ? Verdict::kCutByCapture : Verdict::kEndsInHeaders);
  }

  bool pass_link(LinkLayer link) {
    const LinkHeader header = header_of(link);
    if (!require(header.size)) return false;
    at_ = header.size;
    if (link == LinkLayer::kEthernet) {
      std::copy_n(frame_.begin(), 6, envelope_.destination_mac.begin());
      std::copy_n(frame_.begin() + 6, 6, envelope_.source_mac.begin());
    }
    if (!header.ether_type_at) {
      if (!require(1)) return false;
      version_ = static_cast<IpVersion>(kIpVersion.load(here()));
      return version_ == IpVersion::kV4 || version_ == IpVersion::kV6 || stop(Verdict::kNotIp);
    }
    std::uint64_t type = kAt<0, 16>.load(&frame_[*header.ether_type_at]);
    for (; is_vlan(type); at_ += kVlanTagSize) {
      if (!require(kVlanTagSize)) return false;
      type = kAt<16, 16>.load(here());
    }
    version_ = type == kEtherTypeIpv4 ? IpVersion::kV4 : IpVersion::kV6;
    return type == kEtherTypeIpv4 || type == kEtherTypeIpv6 || stop(Verdict::kNotIp);
  }

  bool pass_ip() {
    if (!require(ip_size(version_))) return false;
    const IpLayer layer = read_ip(version_, frame_.subspan(at_));
    if (kIpVersion.load(here()) != to_bits(version_) || layer.header_size < ip_size(version_)) {
      return stop(Verdict::kBadIpHeader);
    }
    envelope_.ip = layer.ip;
    ip_start_ = at_;
    ip_end_ = at_ + layer.total_size;
    next_ = layer.next;
    at_ += layer.header_size;
    return version_ == IpVersion::kV4 || pass_extensions();
  }

  bool pass_extensions() {
    while (is_extension(next_)) {
      if (!require(kExtensionUnit)) return false;
      const std::size_t size = kExtensionUnit * (std::size_t{here()[1]} + 1);
      if (!require(size)) return false;
      if (next_ == Protocol::kRouting && size >= kSrhSize) srh_ = read_srh(frame_.subspan(at_));
      next_ = static_cast<Protocol>(here()[0]);
      at_ += size;
    }
    return true;
  }

  ByteView frame_;
  std::size_t wire_size_;
  Envelope& envelope_;
  Verdict verdict_ = Verdict::kMrc;
  std::size_t at_ = 0;
  // Of the IP header that was passed last.
  IpVersion version_ = IpVersion::kV6;
  std::size_t ip_start_ = 0;
  std::size_t ip_end_ = 0;
  Protocol next_ = Protocol::kUdp;
  std::optional<Srh> srh_;
};

}  // namespace

Verdict unwrap_frame(ByteView frame, LinkLayer link, std::size_t wire_size, Envelope& envelope,
                     Datagram& datagram) {
  return Unwrapper(frame, wire_size, envelope).unwrap(link, datagram);
}

}  // namespace weft::wire
