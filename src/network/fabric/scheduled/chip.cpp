#include "network/fabric/scheduled/chip.h"

namespace weft::fabric::scheduled {

Chip::Chip(const Config& config, ChipSpec& spec)
    : config_(config),
      reachability_(config, spec),
      ports_(config, spec),
      random_key_(spec.random_key),
      hash_salt_(spec.hash_salt),
      classes_(config.class_count()) {}

PortIndex Chip::next_in_turn(const Packet& packet) {
  const NicAddress destination = packet.ip().destination;
  const auto cabled = reachability().ports_towards(destination);
  const auto count = static_cast<std::uint32_t>(cabled.size());
  const std::uint32_t edge = config_.edge_of(destination);
  if (count <= 1) return count == 1 && reachability().leads_to(cabled[0], edge) ? cabled[0] : kNoRoute;

  if (turns_.empty()) [[unlikely]] {
    Random random(random_key_);
    turns_.resize(std::size_t{config_.entries()} * (classes_ + 1));
    for (std::uint16_t& turn : turns_) turn = static_cast<std::uint16_t>(random.bits());
  }
  std::uint16_t& turn = turns_[key_of(Config::entry_of(edge), packet.class_id, is_control(packet))];
  if (turn >= count) turn = static_cast<std::uint16_t>(turn % count);
  const std::int64_t* const backlogs = ports_.backlogs(packet.class_id);
  PortIndex best = kNoRoute;
  for (std::uint32_t tried = 0; tried < count; ++tried) {
    const PortIndex port = cabled[turn];
    if (++turn == count) turn = 0;
    if (!reachability().leads_to(port, edge)) continue;
    if (is_control(packet) || backlogs[port] <= 2 * config_.link_backlog.count()) return port;
    if (best == kNoRoute || backlogs[port] < backlogs[best]) best = port;
  }
  return best;
}

PortIndex Chip::port_by_hash(NicAddress destination, std::uint64_t hash) const {
  const auto cabled = reachability().ports_towards(destination);
  const std::uint32_t edge = config_.edge_of(destination);
  const auto works = [&](PortIndex port) { return reachability().leads_to(port, edge); };
  std::uint32_t skip = bits_below(hash, static_cast<std::uint32_t>(std::ranges::count_if(cabled, works)));
  for (const PortIndex port : cabled) {
    if (works(port) && skip-- == 0) return port;
  }
  return kNoRoute;
}

void Chip::send_message(Packet message, Time now, UnitContext& context) {
  message.wire_bytes = static_cast<std::uint16_t>(config_.scheduler.message->count());
  ++context.counters.packets_sent;
  send(next_in_turn(message), message, now, context);
}

bool Chip::handle_link_local(const Packet& packet, UnitContext& context) {
  if (packet.kind == PacketKind::kLinkFrame) {
    if (consume(packet, context)) ports_.handle_pause(packet, context);
    return true;
  }
  if (packet.kind != PacketKind::kFabricMessage || type_of(packet) != MessageType::kReachability)
    return false;
  if (consume(packet, context)) reachability_.handle_advertisement(packet);
  return true;
}

}  // namespace weft::fabric::scheduled
