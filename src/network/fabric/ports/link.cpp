#include "network/fabric/ports/link.h"

#include <algorithm>
#include <utility>

#include "core/random.h"

namespace weft::fabric {

Link::Link(LinkSpec spec)
    : serializer_(spec.rate), latency_(spec.latency), receiver_(spec.receiver), ingress_(spec.ingress) {
  if (spec.condition.always_healthy() && spec.sink == nullptr) return;
  unusual_ = std::make_unique<Unusual>();
  unusual_->condition = std::move(spec.condition);
  unusual_->random_key = spec.random_key;
  unusual_->cell_bytes = spec.cell_bytes;
  unusual_->sink = spec.sink;
}

Link::Carrier Link::carrier(Time now) const {
  if (!unusual_) return {};
  const LinkState state = unusual_->condition.at(now);
  return {!state.down, state.until};
}

void Link::tap(TapEnd end) {
  if (!unusual_) unusual_ = std::make_unique<Unusual>();
  unusual_->tap = end;
}

std::vector<Packet> Link::take_tapped() { return std::exchange(unusual_->tapped, {}); }

void Link::transmit_unusually(const Packet& packet, Time start, UnitContext& context) {
  Unusual& link = *unusual_;
  if (start >= link.state.until) link.state = link.condition.at(start);
  Time duration = serializer_.time_for(packet.wire_bytes);
  if (link.state.rate) duration = std::max(duration, link.state.rate->time_for(Bytes(packet.wire_bytes)));
  free_at_ = start + duration;
  if (link.sink != nullptr) {
    link.sink->push_back(packet);
    link.sink->back().arrival = free_at_ + latency_;
    link.sink->back().ingress = ingress_;
    return;
  }
  if (link.tap == TapEnd::kNear) link.tapped.emplace_back(packet).arrival = start;

  if (const auto fault = killer(packet, start)) {
    if (!packet.corrupt) charge(*fault, packet);
    ++context.counters.fault_drops;
    return;
  }
  Packet& sent = deliver(packet, context);
  const double draw = bits_to_unit(mix(~link.random_key, static_cast<std::uint64_t>(start.in_ps())));
  if (!sent.corrupt && draw < chance_of(link.state.corruption, packet)) {
    sent.corrupt = true;
    charge(link.state.corruption.fault, packet);
  }
  if (link.tap == TapEnd::kFar) link.tapped.push_back(sent);
}

// A packet is lost if the link is dead at any time between its first bit leaving and its last bit arriving.
std::optional<FaultIndex> Link::killer(const Packet& packet, Time start) const {
  const LinkState& now = unusual_->state;
  if (now.dead) return now.dead;
  for (Time change = now.until; change < free_at_ + latency_;) {
    const LinkState later = unusual_->condition.at(change);
    if (later.dead) return later.dead;
    change = later.until;
  }
  // No two packets start together, so the time serves as the position in this link's random stream.
  const double draw = bits_to_unit(mix(unusual_->random_key, static_cast<std::uint64_t>(start.in_ps())));
  return draw < chance_of(now.loss, packet) ? std::optional(now.loss.fault) : std::nullopt;
}

double Link::chance_of(const LinkState::Chance& each, const Packet& packet) const {
  double chance = each.probability;
  const std::uint32_t cell = unusual_->cell_bytes;
  if (cell == 0 || chance == 0) return chance;
  for (std::uint32_t end = cell; end < packet.wire_bytes; end += cell)
    chance += (1 - chance) * each.probability;
  return chance;
}

void Link::charge(FaultIndex fault, const Packet& packet) {
  FaultToll& toll = unusual_->tolls[fault];
  ++toll.packets;
  if (packet.connection != kNoConnection) toll.connections.insert(packet.connection);
}

}  // namespace weft::fabric
