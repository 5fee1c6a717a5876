// Puts an edge's arriving packets together from their pieces, and hands them to their ports in each stream's
// order. The reorderer gives up on what is missing after a time, or when its memory is full.
#pragma once

#include <optional>
#include <vector>

#include "core/containers/timer_queue.h"
#include "network/fabric/scheduled/chip.h"

namespace weft::fabric::scheduled {

class Reorderer {
 public:
  explicit Reorderer(Chip& chip) : chip_(chip) {}

  // Streams are numbered in the order in which they are added.
  void add_stream(PortIndex port) {
    streams_.push_back({.timer = {static_cast<std::uint32_t>(streams_.size())}, .port = port});
  }

  // `piece` is one of `pieces` that make up its packet.
  void add(std::uint32_t number, const Packet& piece, std::uint32_t pieces, Time now, UnitContext& context);

  void prefetch_state() const {
    if (streams_.size() <= kFewQueues) prefetch_all(streams_);
  }
  void prefetch_packets() const {
    if (streams_.size() > kFewQueues) return;
    for (const Stream& stream : streams_) prefetch_ends(stream.waiting);
  }

  Time deadline() const { return timers_.earliest(); }
  // Handles the timer that is due. Returns its stream, unless that has nothing waiting.
  [[gnu::noinline]] std::optional<std::uint32_t> step(Time now, UnitContext& context);

  std::int64_t bytes_of(std::uint32_t number) const { return streams_[number].bytes; }

  std::uint64_t packets_queued() const;

 private:
  struct Stream {
    // In order. Here a packet's `ingress` counts its missing pieces, and its `arrival` is that of the first.
    Ring<Packet> waiting;
    std::int64_t bytes = 0;
    std::uint32_t expected = 0;
    TimerQueue::Handle timer;
    PortIndex port = 0;
  };

  void store(Stream& stream, const Packet& piece, std::uint32_t pieces, Time now, UnitContext& context);
  Time gives_up_at(const Stream& stream) const;
  Packet take(Stream& stream);
  void release(Stream& stream, Time now, UnitContext& context);
  [[gnu::noinline]] void give_up(Stream& stream, Time now, UnitContext& context);
  [[gnu::noinline, gnu::flatten]] void deliver(const Stream& stream, Packet packet, Time now,
                                               UnitContext& context);

  Chip& chip_;
  std::vector<Stream> streams_;
  TimerQueue timers_;
  std::int64_t bytes_ = 0;
};

}  // namespace weft::fabric::scheduled
