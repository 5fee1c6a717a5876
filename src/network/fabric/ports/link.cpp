#include "network/fabric/ports/link.h"

#include <algorithm>
#include <utility>

#include "core/random.h"

namespace weft::fabric {

Link::Link(LinkSpec spec)
    : serializer_(spec.rate), latency_(spec.latency), receiver_(spec.receiver), ingress_(spec.ingress) {
  if (spec.condition.always_healthy() && spec.sink == nullptr) return;
  slow_path_ = std::make_unique<SlowPath>();
  slow_path_->condition = std::move(spec.condition);
  slow_path_->random_key = spec.random_key;
  slow_path_->counts_as_packet = spec.counts_as_packet;
  slow_path_->sink = spec.sink;
  slow_path_->retry = spec.retry;
}

Link::Carrier Link::carrier(Time now) const {
  if (!slow_path_) return {};
  const LinkState state = slow_path_->condition.at(now);
  return {!state.down, state.until};
}

void Link::tap(TapEnd end) {
  if (!slow_path_) slow_path_ = std::make_unique<SlowPath>();
  slow_path_->tap = end;
}

std::vector<Packet> Link::take_tapped() { return std::exchange(slow_path_->tapped, {}); }

bool Link::transmit_intact(const Packet& packet, Time start, UnitContext& context) {
  if (!slow_path_) {
    transmit(packet, start, context);
    return true;
  }
  bytes_sent_ += packet.wire_bytes;
  return transmit_on_slow_path(packet, start, context);
}

void Link::transmit_beside(const PathTelemetry& path, UnitContext& context) {
  const std::optional<Time> arrival = slow_path_ ? slow_path_->last_arrival : free_at_ + latency_;
  if (!arrival || path.hops().empty()) return;
  ++context.counters.packets_sent;
  deliver(path.as_record(), *arrival - PathTelemetry::kLead, context);
}

Time Link::slowed(Time time) const {
  if (!slow_path_ || !slow_path_->state.rate) return time;
  constexpr std::uint16_t kSample = 1000;
  const double factor =
      ratio(slow_path_->state.rate->time_for(Bytes(kSample)), serializer_.time_for(kSample));
  return time.scaled(std::max(1.0, factor));
}

bool Link::transmit_on_slow_path(const Packet& packet, Time start, UnitContext& context) {
  Ring<Packet>* const sink = slow_path_->sink;
  if (sink == nullptr) return transmit_with_faults(packet, start, context);
  free_at_ = start + serializer_.time_for(packet.wire_bytes);
  Packet& sent = sink->append();
  sent.copy_from(packet);
  sent.arrival = free_at_ + latency_;
  sent.ingress = ingress_;
  return true;
}

bool Link::transmit_with_faults(const Packet& packet, Time start, UnitContext& context) {
  SlowPath& link = *slow_path_;
  if (start >= link.state.until) link.state = link.condition.at(start);
  Time duration = serializer_.time_for(packet.wire_bytes);
  if (link.state.rate) duration = std::max(duration, link.state.rate->time_for(Bytes(packet.wire_bytes)));
  free_at_ = start + duration;
  if (link.tap == TapEnd::kNear) link.tapped.emplace_back(packet).arrival = start;

  if (link.retry) start = replay_until_intact(packet, start, duration, context);
  link.last_arrival.reset();
  const std::optional<FaultIndex> fault = fault_that_drops(packet, start, duration);
  const std::optional<FaultIndex> corrupts = fault_that_corrupts(packet, start);
  // A port repeats its pauses and credits for as long as a fault lasts. One that is destroyed is nobody's
  // traffic, so it counts neither as sent nor as dropped.
  if (packet.kind == PacketKind::kLinkFrame && (fault || corrupts)) {
    --context.counters.packets_sent;
    return false;
  }
  if (fault) {
    if (!packet.corrupt) record_loss(*fault, packet);
    ++context.counters.fault_drops;
    return false;
  }
  link.last_arrival = start + duration + latency_;
  Packet& sent = deliver(packet, *link.last_arrival, context);
  if (corrupts) {
    sent.corrupt = true;
    record_loss(*corrupts, packet);
  }
  if (link.tap == TapEnd::kFar) link.tapped.push_back(sent);
  return !sent.corrupt;
}

// Returns when the packet's last try starts. A port that has lost its carrier knows that a replay is in vain.
Time Link::replay_until_intact(const Packet& packet, Time start, Time duration, UnitContext& context) {
  const LinkRetry::Passage passage = slow_path_->retry->send(start, duration, [&](Time at) {
    const bool is_bad = fault_that_drops(packet, at, duration) || fault_that_corrupts(packet, at);
    return is_bad && !slow_path_->state.down;
  });
  context.counters.link_replays += static_cast<std::uint64_t>(passage.replays);
  free_at_ = passage.free_at;
  return passage.start;
}

std::optional<FaultIndex> Link::fault_that_corrupts(const Packet& packet, Time start) const {
  const double draw = bits_to_unit(mix(~slow_path_->random_key, static_cast<std::uint64_t>(start.in_ps())));
  const LinkState::Chance corruption = chance_of(slow_path_->state.corruption, packet);
  return !packet.corrupt && draw < corruption.probability ? std::optional(corruption.fault) : std::nullopt;
}

// A packet is lost if the link is dead at any time between its first bit leaving and its last bit arriving.
std::optional<FaultIndex> Link::fault_that_drops(const Packet& packet, Time start, Time duration) {
  LinkState& now = slow_path_->state;
  if (start >= now.until) now = slow_path_->condition.at(start);
  if (now.dead) return now.dead;
  for (Time change = now.until; change < start + duration + latency_;) {
    const LinkState later = slow_path_->condition.at(change);
    if (later.dead) return later.dead;
    change = later.until;
  }
  // No two packets start together, so the time serves as the position in this link's random stream.
  const double draw = bits_to_unit(mix(slow_path_->random_key, static_cast<std::uint64_t>(start.in_ps())));
  const LinkState::Chance loss = chance_of(now.loss, packet);
  return draw < loss.probability ? std::optional(loss.fault) : std::nullopt;
}

LinkState::Chance Link::chance_of(const LinkState::Errors& errors, const Packet& packet) const {
  const auto counts = slow_path_->counts_as_packet;
  return errors.chance_for(packet.wire_bytes, counts == nullptr || counts(packet));
}

void Link::record_loss(FaultIndex fault, const Packet& packet) {
  FaultLosses& losses = slow_path_->fault_losses[fault];
  ++losses.packets;
  if (packet.connection != kNoConnection) losses.connections.insert(packet.connection);
}

}  // namespace weft::fabric
