#include "sim/run/capture.h"

#include <fmt/core.h>

#include "core/error.h"
#include "network/wire/encode.h"
#include "network/wire/fabric_addresses.h"
#include "network/wire/messages.h"
#include "sim/host/mrc/mrc_packet.h"
#include "sim/scenario/congestion_settings.h"
#include "workload/jobs/workload.h"

namespace weft::sim {
namespace {

constexpr std::size_t kRoomForHeaders = 256;
constexpr std::uint32_t kFirstQp = 0x10;

// Each NIC numbers the QPs that send evenly, and those that receive oddly.
wire::QpPair qps_of(const workload::Connection& connection) {
  return {kFirstQp + 2 * connection.source_slot, kFirstQp + 2 * connection.destination_slot + 1};
}

// `echo` gives the wire's form of an EV on which the requestor sent.
wire::Transport transport_of(const Packet& packet, wire::QpPair qps, const auto& echo) {
  switch (packet.kind) {
    case PacketKind::kWrite:
      return wire::to_wire(unpack_write(packet), qps, qps.responder);
    case PacketKind::kSack: {
      const mrc::Sack sack = unpack_sack(packet);
      return wire::to_wire(sack, qps, echo(sack.entropy));
    }
    case PacketKind::kNack: {
      const auto nack = packet.body_as<mrc::Nack>();
      return wire::to_wire(nack, qps, echo(nack.entropy));
    }
    case PacketKind::kAck:
      return wire::to_wire(packet.body_as<mrc::Ack>(), qps);
    case PacketKind::kProbe:
      return wire::to_wire(packet.body_as<mrc::Probe>(), qps);
    case PacketKind::kEndpointRequest:
      return wire::to_wire(packet.body_as<mrc::EndpointRequest>());
    case PacketKind::kEndpointResponse:
      return wire::to_wire(packet.body_as<mrc::EndpointResponse>());
    default:
      break;
  }
  fail_invariant("a captured packet is one of MRC's");
}

// Simulated packets carry no hop limit, but in a Clos the link tells how many switches they have passed.
std::uint32_t switches_passed(const topology::Topology& topology, const TappedPacket& seen, GpuId from,
                              GpuId to) {
  const topology::Clos* const clos = topology.as_clos();
  if (clos == nullptr) return 0;
  const std::uint32_t level = clos->level(seen.from);
  if (level < clos->level(seen.to)) return level;
  return 2 * (clos->meeting_tier(clos->address_of(from), clos->address_of(to)) + 1) - level;
}

}  // namespace

FrameBuilder::FrameBuilder(const Setup& setup, const wire::Dscps& dscps)
    : setup_(&setup),
      dscps_(dscps),
      ip_(setup.scenario.transport.ip == IpVersion::kIpv4 ? wire::IpVersion::kV4 : wire::IpVersion::kV6),
      addressing_(setup.scenario, *setup.topology),
      payload_(static_cast<std::size_t>(setup.scenario.transport.mtu.count())),
      frame_(payload_.size() + kRoomForHeaders) {
  if (setup.scenario.transport.kind != TransportKind::kMrc) {
    throw InputError({"--pcap"}, "only MRC's packets can be captured, and this design runs RoCE");
  }
  if (setup.scenario.transport.ultra_ethernet ||
      controller_defaults(setup.scenario, setup.scenario.cluster.nic_rate).needs_credits)
    throw InputError({"--pcap"},
                     "only MRC's packets can be captured, and not Ultra Ethernet's headers or credits");
  if (fabric::is_scheduled(setup.scenario.switching.kind))
    throw InputError({"--pcap"},
                     "the cells and containers of a scheduled fabric have no public format to capture");
}

std::uint32_t FrameBuilder::wire_entropy(GpuId from, GpuId to, Ev ev) const {
  std::uint32_t value = ev.bits();
  if (addressing_.structured()) {
    value = std::bit_cast<IpHeader>(addressing_.route(from, to).paths.address(ev)).structured_ev;
  }
  return wire::entropy_of(value, ip_);
}

void FrameBuilder::add_srv6(const Packet& packet, GpuId from, GpuId to, wire::Envelope& envelope) const {
  const UsidList path = addressing_.route(from, to).paths.address(Ev::from_bits(packet.entropy));
  const unsigned consumed = path.size() - packet.usids.size();
  // The address holds what is left of the first six uSIDs. When those run out, the SRH's segment replaces it.
  const bool in_first_segment = consumed < UsidList::kInAddress;
  wire::Ip& outer = envelope.outer.emplace(envelope.ip);
  outer.version = wire::IpVersion::kV6;
  outer.source = wire::nic_address(setup_->topology->address_of(from));
  outer.destination =
      wire::usid_address(packet.usids, 0, UsidList::kInAddress - (in_first_segment ? consumed : 0));
  if (path.size() > UsidList::kInAddress) {
    envelope.srh = {.segments_left = static_cast<std::uint8_t>(in_first_segment),
                    .segment = wire::usid_address(path, UsidList::kInAddress, path.size())};
  } else if (setup_->scenario.transport.srh) {
    envelope.srh = {.segment = wire::usid_address(path)};
  }
}

wire::Envelope FrameBuilder::make_envelope(const TappedPacket& seen, GpuId from, GpuId to) const {
  const topology::Topology& topology = *setup_->topology;
  const Packet& packet = seen.packet;
  const CodePoint as_sent = is_trimmed(packet.code_point) ? CodePoint::kTrimmable : packet.code_point;
  wire::Envelope envelope{
      .source_mac = wire::mac_address(seen.from, seen.port),
      .destination_mac = wire::mac_address(seen.to, topology.cable(seen.from, seen.port).peer_port),
      .ip = {.version = ip_,
             .source = wire::nic_address(topology.address_of(from), ip_),
             .destination = wire::nic_address(topology.address_of(to), ip_),
             .dscp = dscps_.of(as_sent),
             .ecn = as_sent == CodePoint::kControl ? wire::Ecn::kNotCapable : wire::Ecn::kEct0}};
  envelope.set_entropy(wire_entropy(from, to, Ev::from_bits(packet.entropy)));
  if (addressing_.srv6()) add_srv6(packet, from, to, envelope);

  wire::Ip& outermost = envelope.outer ? *envelope.outer : envelope.ip;
  outermost.hop_limit =
      static_cast<std::uint8_t>(outermost.hop_limit - switches_passed(topology, seen, from, to));
  if (packet.congestion_experienced) outermost.ecn = wire::Ecn::kCongestion;
  return envelope;
}

wire::ByteView FrameBuilder::build(const TappedPacket& seen) {
  const Packet& packet = seen.packet;
  const workload::Connection& connection = setup_->workload->connection(packet.connection);
  const GpuId requestor = connection.source;
  const GpuId responder = connection.destination;
  const wire::Envelope envelope = packet.to_requestor ? make_envelope(seen, responder, requestor)
                                                      : make_envelope(seen, requestor, responder);
  const wire::Transport transport =
      transport_of(packet, qps_of(connection), [&](Ev ev) { return wire_entropy(requestor, responder, ev); });

  wire::ByteBuffer frame =
      wire::encode_frame(envelope, transport, wire::ByteView(payload_).first(packet.payload_bytes), frame_);
  if (packet.corrupt) frame.back() ^= 1;
  const std::size_t simulated_size = packet.wire_bytes - kFramingBytes;
  if (is_trimmed(packet.code_point)) {
    frame = wire::trim_frame(frame, simulated_size, dscps_.of(packet.code_point));
  }
  ensure(frame.size() == simulated_size, "a captured frame has the size that was simulated");
  return frame;
}

}  // namespace weft::sim
