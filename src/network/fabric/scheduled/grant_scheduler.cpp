#include "network/fabric/scheduled/grant_scheduler.h"

namespace weft::fabric::scheduled {
namespace {

// The share of the uplinks' capacity that is granted follows AIMD: it is multiplied by the first after a
// control loop in which a cell was marked as congested, and grows by the second after any other.
constexpr double kShareDecrease = 0.9;
constexpr double kShareIncrease = 0.02;
constexpr double kLeastShare = 0.01;
// In `repeat` times. A requester that has backed off further contends again when it next asks.
constexpr std::int64_t kRepeatsUntilGone = 8;

}  // namespace

GrantScheduler::GrantScheduler(Chip& chip, const ChipSpec& spec, double overhead, Ring<Packet>& messages)
    : chip_(chip),
      config_(chip.config()),
      messages_(messages),
      edge_(spec.edge),
      grant_(config_.scheduler.grant->count()),
      overhead_(overhead + ratio(*config_.scheduler.message, *config_.scheduler.grant)),
      silence_timeout_(*config_.scheduler.repeat * kRepeatsUntilGone),
      deadlines_(spec.hosts),
      fabric_(chip.classes()),
      occupancy_(chip.classes() > 1 ? std::make_unique<ClassOccupancy>(config_.classes) : nullptr) {
  for (PortIndex port = 0; port < spec.hosts; ++port) {
    const Rate rate = chip.ports().rate(port);
    const Bytes least = (*config_.scheduler.grant + config_.largest_frame) * 2;
    ports_.push_back({.window = std::max(rate.bytes_in(*config_.scheduler.window), least).count(),
                      .pace = Serializer(rate.scaled(config_.scheduler.grant_speed_up))});
    for (const ClassShare share : config_.classes) port_classes_.push_back({{share}});
  }
}

void GrantScheduler::add_stream(std::uint32_t source_edge, PortIndex port, ClassId id) {
  streams_.push_back({.timer = {streams()},
                      .source_edge = source_edge,
                      .port = port,
                      .port_class = port * chip_.classes() + index_of(id),
                      .class_id = id});
}

void GrantScheduler::handle_request(std::uint32_t number, const Packet& message, Time now) {
  Stream& stream = streams_[number];
  const auto demand = message.body_as<Demand>();
  stream.heard_at = now;
  stream.wanted = std::max(stream.wanted, demand.wanted);
  stream.granted = std::max(stream.granted, demand.unscheduled);
  if (type_of(message) == MessageType::kRepeat) {
    // The queue has long sent nothing, so what has not come is lost, as is any grant it has not used.
    stream.arrived = std::max(stream.arrived, demand.sent);
    if (stream.granted > demand.sent) send(stream, MessageType::kGrant);
  }
  reschedule(stream, now);
}

void GrantScheduler::handle_data(std::uint32_t number, const Packet& packet, std::int64_t reordering,
                                 Time now) {
  Stream& stream = streams_[number];
  const Label label = label_of(packet);
  adapt_fabric_share(fabric_[index_of(stream.class_id)], label.congested, now);
  if (label.later_cell) return handle_release(number, reordering, now);
  stream.reordering = reordering;
  stream.heard_at = now;
  stream.arrived += std::max(bytes_ahead(offset_of(packet) + label.frame_bytes, stream.arrived), 0);
  const bool unrequested = stream.arrived > stream.wanted;
  if (config_.create == QueueCreation::kOnCongestion && unrequested && now >= stream.next_notification &&
      is_backed_up(stream.port, stream.class_id)) {
    stream.next_notification = now + config_.control_loop;
    ++chip_.stats().congestion_signals;
    send(stream, MessageType::kCongested);
  }
  reschedule(stream, now);
}

void GrantScheduler::handle_release(std::uint32_t number, std::int64_t reordering, Time now) {
  Stream& stream = streams_[number];
  if (std::exchange(stream.reordering, reordering) != reordering) reschedule(stream, now);
}

void GrantScheduler::adapt_fabric_share(FabricClass& fabric, bool congested, Time now) {
  if (now >= fabric.round_end) {
    const auto clean_rounds = (now - fabric.round_end) / config_.control_loop + (fabric.congested ? 0 : 1);
    if (std::exchange(fabric.congested, false))
      fabric.share = std::max(fabric.share * kShareDecrease, kLeastShare);
    fabric.share = std::min(fabric.share + kShareIncrease * static_cast<double>(clean_rounds), 1.0);
    fabric.round_end = now + config_.control_loop;
  }
  fabric.congested = fabric.congested || congested;
}

bool GrantScheduler::has_room(const Stream& stream) const {
  const std::int64_t outstanding = stream.granted - stream.arrived + stream.reordering;
  return outstanding < grant_ ||
         outstanding * port_classes_[stream.port_class].contenders < ports_[stream.port].window;
}

Time GrantScheduler::gone_at(const Stream& stream) const {
  return stream.heard_at + chip_.reachability().stretched(silence_timeout_, stream.source_edge);
}

void GrantScheduler::reschedule(Stream& stream, Time now) {
  if (enlist(stream, now)) plan_next_grant(stream.port, now);
}

// Queues the stream for a grant if it wants one and has room in the window. If it has no room, sets the timer
// that notices when its requester has gone silent. True if it is now the only one of its class in the queue.
bool GrantScheduler::enlist(Stream& stream, Time now) {
  PortClass& own = port_classes_[stream.port_class];
  const bool contending = stream.wanted > stream.granted;
  own.contenders += (contending ? 1 : 0) - (stream.contending ? 1 : 0);
  stream.contending = contending;
  if (!contending || stream.listed) return false;
  if (!has_room(stream)) {
    timers_.arm(stream.timer, std::max(now, gone_at(stream)));
    return false;
  }
  stream.listed = true;
  own.round_robin.push_back(stream.timer.owner);
  return own.round_robin.size() == 1;
}

[[gnu::flatten]] void GrantScheduler::step(Time now) {
  if (deadlines_.earliest() <= now) return serve(deadlines_.earliest_index(), now);
  expire_silent_requester(now);
}

// A requester that has been cut off must not keep its part of the window.
void GrantScheduler::expire_silent_requester(Time now) {
  const auto number =
      timers_.pop([&](std::uint32_t owner) -> TimerQueue::Handle& { return streams_[owner].timer; });
  if (!number) return;
  Stream& stream = streams_[*number];
  if (!stream.listed && now >= gone_at(stream)) stream.wanted = stream.granted;
  reschedule(stream, now);
}

// Of the classes that have a requester.
Time GrantScheduler::first_due(PortIndex index) {
  Time first = Time::never();
  for (const PortClass& each : std::span(classes_of(index), chip_.classes())) {
    if (!each.round_robin.empty()) first = std::min(first, each.next_grant);
  }
  return first;
}

void GrantScheduler::plan_next_grant(PortIndex index, Time now) {
  const auto of_only_class = [&](const PortClass& only) {
    return only.round_robin.empty() ? Time::never() : only.next_grant;
  };
  const Time due = occupancy_ ? first_due(index) : of_only_class(port_classes_[index]);
  deadlines_.set(index, std::max({now, due, ports_[index].next_grant}));
}

ClassId GrantScheduler::class_to_serve(PortIndex index, Time now) {
  PortClass* classes = classes_of(index);
  ClassMask due = 0;
  for (std::uint32_t id = 0; id < chip_.classes(); ++id) {
    if (!classes[id].round_robin.empty() && classes[id].next_grant <= now)
      due |= class_bit(static_cast<ClassId>(id));
  }
  return next_in_turn(classes, due);
}

void GrantScheduler::serve(PortIndex index, Time now) {
  const ClassId id = occupancy_ ? class_to_serve(index, now) : kDefaultClass;
  PortClass& own = classes_of(index)[index_of(id)];
  if (is_backed_up(index, id)) {
    own.next_grant =
        now + ports_[index].pace.time_for(static_cast<std::uint32_t>(config_.largest_frame.count()));
  } else {
    Stream& stream = streams_[own.round_robin.front()];
    own.round_robin.pop_front();
    stream.listed = false;
    if (stream.contending && has_room(stream)) grant(stream, now);
    enlist(stream, now);
  }
  plan_next_grant(index, now);
}

void GrantScheduler::grant(Stream& stream, Time now) {
  Port& port = ports_[stream.port];
  const std::int64_t bytes = std::min(grant_, stream.wanted - stream.granted);
  stream.granted += bytes;
  PortClass& own = port_classes_[stream.port_class];
  own.charge(static_cast<std::int32_t>(bytes));
  send(stream, MessageType::kGrant);
  // In parts, as a Serializer is for packets and a large grant on a slow port would overflow it.
  constexpr std::uint32_t kPart = 1 << 16;
  port.next_grant = now + port.pace.time_for(kPart) * (bytes / kPart) +
                    port.pace.time_for(static_cast<std::uint32_t>(bytes % kPart));

  const Rate capacity = chip_.reachability().capacity();
  if (stream.source_edge == edge_ || capacity == Rate()) return;
  const FabricClass& fabric = fabric_[index_of(stream.class_id)];
  const double nanoseconds = static_cast<double>(bytes) * 8 * overhead_ / (capacity.in_gbps() * fabric.share);
  book_uplinks(stream.class_id, Time::ns(1).scaled(nanoseconds), now);
  own.next_grant = fabric.booked_until;
}

void GrantScheduler::book_uplinks(ClassId id, Time duration, Time now) {
  // Capacity that has lain idle for a moment is not lost, so ports that grant together need not wait.
  const auto book = [&](ClassId each, Time counted) {
    Time& until = fabric_[index_of(each)].booked_until;
    until = std::max(until, now - config_.control_loop / 8) + counted;
  };
  occupancy_ ? occupancy_->add(id, duration, book) : book(id, duration);
}

void GrantScheduler::send(const Stream& stream, MessageType type) {
  if (type == MessageType::kGrant) ++chip_.stats().grants;
  const NicAddress port{index_of(config_.first_address(edge_)) + stream.port};
  messages_.push_back(
      make_message(type, port, config_.first_address(stream.source_edge), stream.granted, stream.class_id));
}

}  // namespace weft::fabric::scheduled
