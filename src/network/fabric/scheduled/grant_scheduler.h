// An edge's egress scheduler. Each port grants to its requesters in turn, a little faster than it can send.
//
// A port stops while its own queue is long. A requester waits while its part of the port's window is granted
// and has not reached the port. All ports together grant no more than the edge's working uplinks can bring,
// and less while what arrives is marked as congested.
#pragma once

#include <vector>

#include "core/containers/timer_queue.h"
#include "network/fabric/scheduled/chip.h"

namespace weft::fabric::scheduled {

class GrantScheduler {
 public:
  // Messages are added to `messages`. A full frame takes `overhead` times its size in the fabric.
  GrantScheduler(Chip& chip, const ChipSpec& spec, double overhead, Ring<Packet>& messages);

  // Streams are numbered in the order in which they are added.
  std::uint32_t streams() const { return static_cast<std::uint32_t>(streams_.size()); }
  void add_stream(std::uint32_t source_edge, PortIndex port);

  void handle_request(std::uint32_t number, const Packet& message, Time now);
  // `reordering` is what the stream now has in the edge's memory for restoring the order.
  void handle_data(std::uint32_t number, const Packet& packet, std::int64_t reordering, Time now);
  void handle_release(std::uint32_t number, std::int64_t reordering, Time now);

  void prefetch_state() const {
    if (streams_.size() <= kFewQueues) prefetch_all(streams_);
  }

  Time deadline() const { return std::min(deadlines_.earliest(), timers_.earliest()); }
  [[gnu::noinline]] void step(Time now);

 private:
  struct Stream {
    std::int64_t wanted = 0;
    std::int64_t granted = 0;
    std::int64_t arrived = 0;  // including what is known to be lost
    std::int64_t reordering = 0;
    Time heard_at;
    Time next_notification;
    TimerQueue::Handle timer;
    std::uint32_t source_edge = 0;
    PortIndex port = 0;
    bool contending = false;  // wants more than it has been granted
    bool listed = false;      // in its port's round_robin
  };
  struct Port {
    Ring<std::uint32_t> round_robin;
    std::int64_t contenders = 0;
    std::int64_t window = 0;
    Serializer pace;
    Time next_grant;
  };

  bool has_room(const Stream& stream) const;
  // When a requester that stays silent is taken to have been cut off.
  Time gone_at(const Stream& stream) const;
  bool is_backed_up(PortIndex port) const { return chip_.ports().backlog(port) * 2 > ports_[port].window; }
  void reschedule(Stream& stream, Time now);
  void serve(PortIndex index, Time now);
  void grant(Stream& stream, Time now);
  void send(const Stream& stream, MessageType type);
  void adapt_fabric_share(bool congested, Time now);
  void expire_silent_requester(Time now);

  Chip& chip_;
  const Config& config_;
  Ring<Packet>& messages_;
  std::uint32_t edge_;
  std::int64_t grant_;
  double overhead_;
  Time silence_timeout_;
  std::vector<Stream> streams_;
  std::vector<Port> ports_;
  Deadlines deadlines_;
  TimerQueue timers_;
  Time fabric_booked_until_;
  double fabric_share_ = 1;
  bool congested_ = false;  // in this round
  Time round_end_;
};

}  // namespace weft::fabric::scheduled
