#include "device/lab/live_fabric.h"

#include <algorithm>

#include "core/random.h"
#include "device/lab/addresses.h"
#include "network/fabric/faults/fault_plan.h"
#include "network/wire/dscp.h"
#include "network/wire/encode.h"
#include "network/wire/fabric_addresses.h"
#include "network/wire/ip_layout.h"
#include "sim/analysis/fault_impact.h"
#include "sim/host/mrc/mrc_packet.h"
#include "sim/scenario/transport_traits.h"

namespace weft::lab {
namespace {

// A switch does not report the packets that it drops, so their frames would be kept for ever. The oldest
// frames are discarded once all of them together take this much.
constexpr std::size_t kMostBytesKept = std::size_t{256} << 20;
constexpr std::size_t kFlowsFollowed = 1 << 14;
constexpr std::size_t kShortestFrame = 60;
constexpr std::size_t kHeadersKeptByTrimming = kEthernetSize + kIpv6Size;
constexpr wire::Dscps kCodePoints;

// A pause cannot reach the kernel through a veth, so a port under flow control gets a queue that is long
// enough for what the sockets would have held back.
std::uint32_t port_queue_limit(const sim::Scenario& scenario) {
  return sim::has_flow_control(scenario) ? 8192 : 128;
}

CodePoint code_point_of(const FrameHeader& header, std::size_t size) {
  if (header.ip.dscp == kCodePoints.control) return CodePoint::kControl;
  const bool trimmable = header.ip.dscp == kCodePoints.trimmable && size >= kHeadersKeptByTrimming;
  return trimmable ? CodePoint::kTrimmable : CodePoint::kData;
}

// The memory that a kept frame takes, including its node in the map.
std::size_t cost_of_keeping(wire::ByteView frame) { return frame.size() + 128; }

bool is_multicast(const wire::Ip& ip) {
  return ip.version == wire::IpVersion::kV4 ? ip.destination[0] >= 224 : ip.destination[0] == 0xFF;
}

}  // namespace

LiveFabric::LiveFabric(const Plan& plan)
    : plan_(plan),
      addressing_(plan.setup.scenario, *plan.setup.topology),
      network_(
          plan.setup,
          [this](GpuId gpu, std::vector<fabric::PortSpec> ports) { return make_nic(gpu, std::move(ports)); }),
      engine_(network_.units(), {network_.lookahead()}),
      latest_(kFlowsFollowed) {
  for (const Host& host : plan.hosts) {
    std::vector<Attachment>& ports = attachments_.emplace_back();
    for (PortIndex port = 0; port < host.ports; ++port) ports.push_back({{host.name, port}});
    for (const wire::IpVersion version : kIpVersions) {
      owners_[{version, host_address(host.address, version)}] = host.gpu;
      for (PortIndex port = 0; port < host.ports; ++port) {
        owners_[{version, host_address(host.address, version, port)}] = host.gpu;
      }
    }
  }
}

std::unique_ptr<fabric::Device> LiveFabric::make_nic(GpuId gpu, std::vector<fabric::PortSpec> ports) {
  auto nic = std::make_unique<Nic>(gpu, port_queue_limit(plan_.setup.scenario), arrived_);
  for (fabric::PortSpec& port : ports) nic->add_port(std::move(port));
  nics_.push_back(nic.get());
  return nic;
}

const fabric::Link& LiveFabric::link_of(HostPort port) const {
  return network_.link(node_of(plan_.host(port.host).gpu), port.port);
}

void LiveFabric::send(HostPort from, wire::ByteView frame, Time time) {
  const std::optional<FrameHeader> header = read_frame_header(frame);
  // Multicast frames, such as the kernel's own listener reports, are neither carried nor counted.
  if (header && is_multicast(header->ip)) return;
  Attachment& attachment = attachments_[index_of(from.host)][from.port];
  ++attachment.traffic.frames_sent;
  attachment.traffic.bytes_sent += Bytes(std::ssize(frame));

  Packet packet;
  Handle handle;
  if (!header || !address(packet, handle, from, *header)) {
    ++counters_.packets_sent;
    ++counters_.no_route_drops;
    return;
  }
  handle.number = keep(frame);
  packet.set_body(handle);
  packet.arrival = attachment.last_sent = std::max({time, now_, attachment.last_sent});
  packet.connection = ConnectionId{index_of(from.host)};
  packet.wire_bytes =
      static_cast<std::uint16_t>(std::max(frame.size() + handle.wrapping, kShortestFrame) + kFramingBytes);
  packet.payload_bytes = static_cast<std::uint16_t>(frame.size() - kEthernetSize);
  packet.code_point = code_point_of(*header, frame.size());
  packet.kind = packet.code_point == CodePoint::kControl ? PacketKind::kAck : PacketKind::kWrite;
  if (packet.kind == PacketKind::kWrite) packet.class_id = plan_.classes_by_dscp.at(header->ip.dscp);
  packet.adaptive =
      packet.kind == PacketKind::kWrite && plan_.setup.scenario.transport.adaptive_routing.value_or(false);
  const GpuId gpu = plan_.host(from.host).gpu;
  nics_[index_of(gpu)]->offer(from.port, packet);
  engine_.wake(UnitId{index_of(gpu)}, packet.arrival);
}

// A frame that spells its own path keeps it. Any other gets the address that a NIC would write for an EV
// drawn from its flow. False if it is for no host of the lab.
bool LiveFabric::address(Packet& packet, Handle& handle, HostPort from, const FrameHeader& header) const {
  handle.flow = mix(header.flow, index_of(from.host));
  if (header.usids && addressing_.srv6()) {
    packet.usids = *header.usids;
    // Its outer header changes from path to path, and so cannot tell which frames belong together.
    handle.flow = mix(index_of(from.host));
    return true;
  }
  const auto owner = owners_.find({header.ip.version, header.ip.destination});
  const GpuId source = plan_.host(from.host).gpu;
  if (owner == owners_.end() || owner->second == source) return false;
  const sim::Route route = addressing_.route(source, owner->second);
  const Ev ev(from.port, bits_below(header.flow, Ev::kMaxPaths));
  packet.usids = route.paths.address(ev);
  packet.entropy = ev.bits();
  const sim::IpVersion inner = plan_.setup.scenario.transport.ip.value_or(sim::IpVersion::kIpv6);
  handle.wrapping = route.encapsulation - sim::encapsulation_bytes(inner, false, false);
  return true;
}

std::uint64_t LiveFabric::keep(wire::ByteView frame) {
  for (bytes_kept_ += cost_of_keeping(frame); bytes_kept_ > kMostBytesKept; frames_.erase(frames_.begin())) {
    bytes_kept_ -= cost_of_keeping(frames_.begin()->second);
  }
  frames_.emplace_hint(frames_.end(), next_number_, std::vector(frame.begin(), frame.end()));
  return next_number_++;
}

std::vector<Delivery> LiveFabric::run_until(Time end) {
  now_ = std::max(now_, end);
  engine_.run_until(now_);
  std::vector<Delivery> deliveries;
  for (const Nic::Arrived& arrived : arrived_) deliver(arrived, deliveries);
  arrived_.clear();
  return deliveries;
}

void LiveFabric::deliver(const Nic::Arrived& arrived, std::vector<Delivery>& deliveries) {
  const Packet& packet = arrived.packet;
  auto handle = packet.body_as<Handle>();
  auto kept = frames_.extract(handle.number);
  if (kept.empty()) {
    ++frames_given_up_;
    return;
  }
  std::vector<std::uint8_t>& frame = kept.mapped();
  bytes_kept_ -= cost_of_keeping(frame);
  const auto host = std::ranges::find(plan_.hosts, arrived.at, &Host::gpu);
  if (host == plan_.hosts.end()) {
    ++counters_.no_route_drops;
    return;
  }
  ++(packet.corrupt ? counters_.corrupt_drops : counters_.packets_delivered);
  if (is_trimmed(packet.code_point)) {
    // Trimming removes the checksum that would show the damage, so a corrupt frame is dropped here.
    if (packet.corrupt) return;
    const std::size_t size =
        std::max<std::size_t>(packet.wire_bytes - kFramingBytes - handle.wrapping, kHeadersKeptByTrimming);
    frame.resize(wire::trim_frame(frame, size, kCodePoints.of(packet.code_point)).size());
  } else if (packet.kind == PacketKind::kWrite) {
    handle.flow = mix(handle.flow, index_of(arrived.at));
    note_order(handle);
  }
  if (packet.congestion_experienced) mark_congestion(frame);
  if (packet.corrupt) frame.back() ^= 1;
  std::ranges::copy(wire::mac_address(node_of(arrived.at), packet.ingress), frame.begin());

  const HostPort to{static_cast<HostIndex>(host - plan_.hosts.begin()), packet.ingress};
  PortTraffic& traffic = attachments_[index_of(to.host)][to.port].traffic;
  ++traffic.frames_received;
  traffic.bytes_received += Bytes(std::ssize(frame));
  deliveries.push_back({to, packet.arrival, std::move(frame)});
}

void LiveFabric::note_order(const Handle& handle) {
  Latest& latest = latest_[handle.flow % kFlowsFollowed];
  if (latest.flow == handle.flow && latest.number > handle.number) {
    ++counters_.out_of_order;
  } else {
    latest = {handle.flow, handle.number};
  }
}

Outcome LiveFabric::outcome() const {
  Outcome outcome{
      .time = std::max(now_ - kFaultOrigin, Time()),
      .counters = engine_.counters(),
      .faults = sim::describe_faults(plan_.setup, sim::collect_fault_losses(plan_.setup, network_)),
      .punctuality = {.missed_frames = frames_given_up_}};
  if (fabric::is_scheduled(plan_.setup.scenario.switching.kind)) outcome.scheduling = network_.scheduling();
  Counters& counters = outcome.counters += counters_;
  counters.drops = sum_of_drops(counters);
  counters.packets_in_flight = engine_.packets_on_links() + network_.packets_queued();
  ensure(counters.packets_sent ==
             counters.packets_delivered + counters.drops + counters.packets_in_flight + frames_given_up_,
         "every frame is delivered, dropped for a counted cause, or in flight");
  for (std::size_t host = 0; host < attachments_.size(); ++host) {
    for (const Attachment& attachment : attachments_[host]) {
      PortTraffic& traffic = outcome.ports.emplace_back(attachment.traffic);
      const fabric::PortStats stats = network_.stats(node_of(plan_.hosts[host].gpu), traffic.plane, now_);
      traffic.drops = stats.drops;
      traffic.paused = stats.paused;
    }
  }
  for (sim::FaultResult& fault : outcome.faults) {
    // Links that are dead from the start, and a topology file's lossy ones, were not shifted by kFaultOrigin.
    fault.at = std::max(fault.at - kFaultOrigin, Time());
    if (fault.until) *fault.until -= kFaultOrigin;
  }
  return outcome;
}

}  // namespace weft::lab
