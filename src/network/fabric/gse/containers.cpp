#include "network/fabric/gse/containers.h"

#include "network/fabric/scheduled/chip_device.h"
#include "network/fabric/scheduled/core.h"

namespace weft::fabric::gse {
namespace {

// A container that loses its entry to another has its port chosen again, and the egress restores the order.
constexpr std::size_t kPathTableSize = 8192;

}  // namespace

Containers::Containers(const Config& config, scheduled::Chip& chip)
    : config_(config), chip_(chip), chooser_(chip, config.settings.levels) {}

double Containers::overhead() const {
  return 1 + ratio(config_.settings.header, chip_.config().largest_frame);
}

void Containers::launch(std::uint32_t queue, Packet& packet, Time now, UnitContext& context) {
  if (queue >= open_.size()) open_.resize(queue + 1);
  OpenContainer& open = open_[queue];
  const bool opens = packet.wire_bytes > open.room;
  if (opens) {
    ++open.number;
    open.room = config_.settings.size->count();
  }
  open.room -= packet.wire_bytes;
  scheduled::set_label(
      packet, {.frame_bytes = packet.wire_bytes, .container = open.number, .opens_container = opens});
  packet.wire_bytes = static_cast<std::uint16_t>(packet.wire_bytes + config_.settings.header.count());
  chip_.send(container_port(open.port, packet), packet, now, context);
}

PortIndex Containers::route(const Packet& packet) {
  if (chip_.reachability().ports_towards(packet.ip().destination).size() <= 1)
    return chip_.next_in_turn(packet);
  if (path_table_.empty()) path_table_.resize(kPathTableSize);
  const std::uint64_t hash = container_hash(packet);
  const auto fingerprint = static_cast<std::uint32_t>(hash >> 32);
  PathEntry& entry = path_table_[hash % kPathTableSize];
  if (entry.fingerprint != fingerprint) entry = {fingerprint};
  return container_port(entry.port, packet);
}

void Containers::prefetch_route(const Packet& packet) const {
  if (!path_table_.empty()) prefetch(&path_table_[container_hash(packet) % kPathTableSize]);
}

std::uint64_t Containers::container_hash(const Packet& packet) const {
  const IpHeader ip = packet.ip();
  const std::uint64_t stream = std::uint64_t{chip_.config().edge_of(ip.source)} << 32 |
                               std::uint64_t{index_of(ip.destination)} * 2 |
                               (scheduled::is_control(packet) ? 1U : 0U);
  return mix(chip_.hash_salt() + index_of(packet.class_id),
             stream << 8 | scheduled::label_of(packet).container);
}

// The port of the packet's container, which is chosen if the container is new or its port has failed.
PortIndex Containers::container_port(PortIndex& pinned, const Packet& packet) {
  const NicAddress destination = packet.ip().destination;
  if (!scheduled::label_of(packet).opens_container && pinned != kNoRoute &&
      chip_.reachability().leads_to(pinned, chip_.config().edge_of(destination))) {
    return pinned;
  }
  const ContainerPath path = config_.settings.path;
  if (path == ContainerPath::kRoundRobin) return pinned = chip_.next_in_turn(packet);
  if (path == ContainerPath::kHash) return pinned = chip_.port_by_hash(destination, container_hash(packet));
  // Acknowledgements are too few to stand for a container's worth in a round.
  return pinned = chooser_.choose(destination, packet.class_id,
                                  path == ContainerPath::kRounds && !scheduled::is_control(packet));
}

// Tells the sending GSP to hold its queue for this destination, for as long as this port's backlog needs to
// fall to half the threshold.
void Containers::signal_congestion(const Packet& packet, PortIndex port, UnitContext& context) {
  if (!scheduled::label_of(packet).opens_container) return;
  const Time backlog = chip_.ports().rate(port).time_for(Bytes(chip_.ports().backlog(port, packet.class_id)));
  const Time hold = backlog - *chip_.config().scheduler.congestion_threshold / 2;
  ++chip_.stats().congestion_signals;
  chip_.send_message(scheduled::make_message(scheduled::MessageType::kHold, packet.ip().destination,
                                             packet.ip().source, hold, packet.class_id),
                     packet.arrival, context);
}

std::unique_ptr<Device> make_device(const scheduled::Config& config, scheduled::ChipSpec spec,
                                    const Containers::Config& containers) {
  if (spec.hosts > 0) return std::make_unique<scheduled::ChipDevice<Gsp>>(config, spec, containers);
  return std::make_unique<scheduled::ChipDevice<scheduled::Core<Containers>>>(config, spec, containers);
}

}  // namespace weft::fabric::gse

template class weft::fabric::scheduled::Edge<weft::fabric::gse::Containers>;
