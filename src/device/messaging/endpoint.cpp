#include "device/messaging/endpoint.h"

#include <algorithm>
#include <set>
#include <thread>

namespace weft::messaging {
namespace {

bool matches(const Receive& receive, const Connection& from, const Label& label) {
  return receive.operation.tagged == label.tagged && (!receive.source || *receive.source == from.peer()) &&
         (!label.tagged || ((receive.tag ^ label.tag) & ~receive.ignored_bits) == 0);
}

Bytes cost_of(const Message& message) {
  constexpr std::size_t kBookkeeping = 160;
  return Bytes(static_cast<std::int64_t>(message.payload.size() + kBookkeeping));
}

}  // namespace

Endpoint::Endpoint(net::Device& device, std::uint64_t token, std::function<void(const Completion&)> completed,
                   Bytes backlog)
    : device_(device), room_(backlog) {
  const net::Attachment& attachment = device.attachment();
  station_.name = {attachment.ports[0].address, static_cast<std::uint8_t>(attachment.ports.size()),
                   attachment.slot.value_or(0), token};
  station_.completed = std::move(completed);
  const net::Device::Access nic = device.lock();
  station_.nic = &*nic;
  nic->add_service(*this);
}

Statistics Endpoint::close() {
  if (std::exchange(closed_, true)) return station_.statistics;
  const auto is_sending = [&] {
    const net::Device::Access nic = device_.lock();
    return std::ranges::any_of(connections_, [](const auto& entry) { return entry.second.is_sending(); });
  };
  device_.stop_driving();
  for (const net::Stopwatch watch; is_sending() && watch.elapsed() < device_.options().peer_timeout;)
    std::this_thread::sleep_for(net::to_chrono(net::kHostDelay));
  const net::Device::Access nic = device_.lock();
  nic->remove_service(*this);
  for (auto& [peer, connection] : connections_) connection.say_goodbye();
  nic->ports().backend().flush();
  connections_.clear();
  return station_.statistics;
}

// ---- Connections

// Null if there are too many.
Connection* Endpoint::connection_to(const Name& peer) {
  if (const auto found = connections_.find(peer); found != connections_.end()) return &found->second;
  if (connections_.size() == kMostPeers) return nullptr;
  next_check_ = Time();
  station_.nic->serve_soon();
  return &connections_.try_emplace(peer, station_, peer).first->second;
}

bool Endpoint::handle_datagram(const net::Arrival& arrival) {
  const std::optional<Greeting> greeting = parse_greeting(arrival.packet.payload);
  if (!greeting || greeting->to != name().token || greeting->from.planes != name().planes) return false;
  const net::Remote remote = station_.nic->locate(greeting->from.address, 0);
  if (remote.addresses[arrival.ev.plane()] != arrival.source() || !station_.nic->reaches(remote))
    return false;
  if (greeting->kind != Greeting::Kind::kCall && !connections_.contains(greeting->from)) return false;
  Connection* const connection = connection_to(greeting->from);
  if (connection == nullptr) return false;
  // What came before a goodbye has not been looked at yet.
  if (greeting->kind == Greeting::Kind::kGoodbye) {
    goodbyes_.emplace_back(connection, *greeting);
  } else {
    connection->handle_greeting(*greeting, arrival.ev);
  }
  return true;
}

void Endpoint::serve(Time now) {
  const auto watching = [&](Connection& connection, const auto& action) {
    const bool had_failed = connection.failed();
    action();
    if (!had_failed && connection.failed()) refuse_receives_from(connection);
  };
  // Handling one event can add another.
  for (std::size_t next = 0; next < station_.events.size(); ++next) {  // NOLINT(modernize-loop-convert)
    Connection& from = *station_.events[next].first;
    const net::Completion event = station_.events[next].second;
    watching(from, [&] {
      if (const std::optional<Message> message = from.handle(event)) deliver(from, *message);
    });
  }
  station_.events.clear();
  for (const auto& goodbye : std::exchange(goodbyes_, {}))
    watching(*goodbye.first, [&] { goodbye.first->handle_greeting(goodbye.second, Ev()); });
  if (now < next_check_) return;
  std::set<Name> awaited;
  for (const Receive& receive : posted_) {
    if (receive.source) awaited.insert(*receive.source);
  }
  next_check_ = Time::never();
  for (auto& entry : connections_) {
    watching(entry.second, [&] {
      next_check_ = std::min(next_check_, entry.second.keep_up(now, awaited.contains(entry.first)));
    });
  }
}

void Endpoint::refuse_receives_from(Connection& failed) {
  posted_.remove_if([&](Receive& receive) {
    if (receive.source != failed.peer()) return false;
    failed.refuse(std::move(receive.operation));
    return true;
  });
}

bool Endpoint::send(const Name& to, Send send) {
  const net::Device::Access nic = device_.lock();
  if (Connection* const connection = connection_to(to)) return connection->send(std::move(send));
  station_.complete({.operation = std::move(send.operation), .outcome = Outcome::kUnreachable, .peer = to});
  return true;
}

// ---- Matching

// True if the receive stays posted for another message.
bool Endpoint::give(std::list<Receive>::iterator receive, Connection& from, const Message& message) {
  Operation operation = receive->operation;
  const wire::ByteBuffer buffer = receive->buffer;
  // An empty message takes a byte too, so that a buffer cannot gather completions without end.
  receive->buffer = buffer.subspan(
      std::min<std::uint64_t>(std::max<std::uint64_t>(message.label.length, 1), buffer.size()));
  const bool stays =
      receive->least_room && !receive->buffer.empty() && receive->buffer.size() >= *receive->least_room;
  if (!stays) posted_.erase(receive);
  from.take(message, std::move(operation), buffer);
  return stays;
}

void Endpoint::deliver(Connection& from, const Message& message) {
  const auto receive =
      std::ranges::find_if(posted_, [&](const Receive& each) { return matches(each, from, message.label); });
  if (receive != posted_.end()) {
    give(receive, from, message);
    return from.return_credit();
  }
  Unexpected& kept = unexpected_.emplace_back(
      Unexpected{&from, message, {message.payload.begin(), message.payload.end()}, cost_of(message) > room_});
  kept.message.payload = kept.payload;
  if (kept.keeps_credit) return;
  room_ -= cost_of(message);
  from.return_credit();
}

void Endpoint::forget(const Unexpected& taken) {
  if (taken.keeps_credit) return taken.from->return_credit();
  room_ += cost_of(taken.message);
}

Endpoint::Backlog::iterator Endpoint::find_unexpected(const Receive& receive, Backlog::iterator from) {
  return std::find_if(from, unexpected_.end(), [&](const Unexpected& each) {
    return matches(receive, *each.from, each.message.label);
  });
}

bool Endpoint::receive(Receive receive) {
  const net::Device::Access nic = device_.lock();
  if (posted_.size() == kMostPostedReceives) return false;
  if (receive.least_room) receive.operation.shared_buffer = std::make_shared<char>();
  const auto posted = posted_.insert(posted_.end(), std::move(receive));
  for (auto found = unexpected_.begin(); (found = find_unexpected(*posted, found)) != unexpected_.end();) {
    const bool stays = give(posted, *found->from, found->message);
    forget(*found);
    found = unexpected_.erase(found);
    if (!stays) return true;
  }
  // Without a connection nothing would show that the peer has died.
  Connection* const awaited = posted->source ? connection_to(*posted->source) : nullptr;
  if (awaited != nullptr && awaited->failed()) refuse_receives_from(*awaited);
  return true;
}

void Endpoint::peek(Receive wanted, bool claims) {
  const net::Device::Access nic = device_.lock();
  const auto found = find_unexpected(wanted, unexpected_.begin());
  if (found == unexpected_.end()) {
    const auto source = wanted.source ? connections_.find(*wanted.source) : connections_.end();
    if (source != connections_.end() && source->second.failed())
      return source->second.refuse(std::move(wanted.operation));
    return station_.complete({std::move(wanted.operation), Outcome::kNoMessage});
  }
  if (wanted.operation.discards) {
    found->from->take(found->message, std::move(wanted.operation), {});
    forget(*found);
    unexpected_.erase(found);
    return;
  }
  // The completion tells the length of a message that it has not taken, as that of a discarded one does.
  wanted.operation.discards = true;
  station_.complete({wanted.operation, Outcome::kDone, found->message.label, found->from->peer()});
  if (!claims) return;
  claimed_.emplace(wanted.operation.context, std::move(*found));
  unexpected_.erase(found);
}

bool Endpoint::receive_claimed(Receive receive) {
  const net::Device::Access nic = device_.lock();
  const auto claim = claimed_.extract(receive.operation.context);
  if (!claim) return false;
  claim.mapped().from->take(claim.mapped().message, std::move(receive.operation), receive.buffer);
  forget(claim.mapped());
  return true;
}

void Endpoint::cancel(void* context) {
  const net::Device::Access nic = device_.lock();
  const auto found =
      std::ranges::find(posted_, context, [](const Receive& each) { return each.operation.context; });
  if (found == posted_.end()) return;
  Operation operation = std::move(found->operation);
  posted_.erase(found);
  station_.complete({std::move(operation), Outcome::kCancelled});
}

}  // namespace weft::messaging
