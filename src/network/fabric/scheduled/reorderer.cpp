#include "network/fabric/scheduled/reorderer.h"

namespace weft::fabric::scheduled {

void Reorderer::add(std::uint32_t number, const Packet& piece, std::uint32_t pieces, Time now,
                    UnitContext& context) {
  Stream& stream = streams_[number];
  const std::int32_t ahead = bytes_ahead(offset_of(piece), stream.expected);
  if (ahead < 0) [[unlikely]] {
    if (pieces == 1) return deliver(stream, piece, now, context);
    ++context.counters.reassembly_drops;
    return;
  }
  if (ahead == 0 && pieces == 1) {
    stream.expected += label_of(piece).frame_bytes;
    deliver(stream, piece, now, context);
  } else {
    store(stream, piece, pieces, now, context);
  }
  release(stream, now, context);
  // Only this stream can have taken the memory over its limit.
  while (bytes_ > chip_.config().scheduler.reorder_buffer->count()) give_up(stream, now, context);
  chip_.stats().peak_reorder_bytes = std::max(chip_.stats().peak_reorder_bytes, bytes_);
}

void Reorderer::store(Stream& stream, const Packet& piece, std::uint32_t pieces, Time now,
                      UnitContext& context) {
  Ring<Packet>& waiting = stream.waiting;
  const std::uint32_t offset = offset_of(piece);
  std::uint32_t place = waiting.size();
  while (place > 0 && bytes_ahead(offset_of(waiting[place - 1]), offset) > 0) --place;
  if (place > 0 && offset_of(waiting[place - 1]) == offset) {
    Packet& packet = waiting[place - 1];
    --packet.ingress;
    packet.corrupt = packet.corrupt || piece.corrupt;
    ++context.counters.packets_delivered;
    return;
  }
  waiting.push_back(piece);
  for (std::uint32_t index = waiting.size() - 1; index > place; --index) waiting[index] = waiting[index - 1];
  waiting[place] = piece;
  waiting[place].ingress = pieces - 1;
  waiting[place].arrival = now;
  stream.bytes += label_of(piece).frame_bytes;
  bytes_ += label_of(piece).frame_bytes;
}

Time Reorderer::gives_up_at(const Stream& stream) const {
  const Packet& first = stream.waiting.front();
  const Config& config = chip_.config();
  return first.arrival +
         chip_.reachability().stretched(*config.scheduler.reorder_timeout, config.edge_of(first.ip().source));
}

Packet Reorderer::take(Stream& stream) {
  const Packet packet = stream.waiting.front();
  stream.waiting.pop_front();
  stream.expected = offset_of(packet) + label_of(packet).frame_bytes;
  stream.bytes -= label_of(packet).frame_bytes;
  bytes_ -= label_of(packet).frame_bytes;
  return packet;
}

void Reorderer::release(Stream& stream, Time now, UnitContext& context) {
  while (!stream.waiting.empty()) {
    const Packet& first = stream.waiting.front();
    if (offset_of(first) != stream.expected || first.ingress != 0) {
      return timers_.arm(stream.timer, std::max(now, gives_up_at(stream)));
    }
    deliver(stream, take(stream), now, context);
  }
}

void Reorderer::give_up(Stream& stream, Time now, UnitContext& context) {
  ++chip_.stats().gaps_given_up;
  if (stream.waiting.front().ingress == 0) {
    stream.expected = offset_of(stream.waiting.front());
  } else {
    take(stream);
    ++context.counters.reassembly_drops;
  }
  release(stream, now, context);
}

std::optional<std::uint32_t> Reorderer::step(Time now, UnitContext& context) {
  const auto number =
      timers_.pop([&](std::uint32_t owner) -> TimerQueue::Handle& { return streams_[owner].timer; });
  if (!number || streams_[*number].waiting.empty()) return std::nullopt;
  Stream& stream = streams_[*number];
  if (now >= gives_up_at(stream)) {
    give_up(stream, now, context);
  } else {
    release(stream, now, context);
  }
  return number;
}

void Reorderer::deliver(const Stream& stream, Packet packet, Time now, UnitContext& context) {
  packet.wire_bytes = label_of(packet).frame_bytes;
  packet.set_ip({packet.ip().source, packet.ip().destination});
  chip_.ports().send(stream.port, packet, now, context);
}

std::uint64_t Reorderer::packets_queued() const {
  std::uint64_t count = 0;
  for (const Stream& stream : streams_) count += stream.waiting.size();
  return count;
}

}  // namespace weft::fabric::scheduled
