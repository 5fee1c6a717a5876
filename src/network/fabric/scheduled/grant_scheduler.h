// An edge's egress scheduler. Each port grants a little faster than it can send: to its classes by priority
// and weight, and to the requesters of a class in turn.
//
// A class stops while its queue at the port is long. A requester waits while its part of the class's window
// is granted and has not reached the port. All ports together grant no more than the edge's working uplinks
// can bring, and less while what arrives is marked as congested.
#pragma once

#include <vector>

#include "core/classes/occupancy.h"
#include "core/containers/timer_queue.h"
#include "network/fabric/scheduled/chip.h"

namespace weft::fabric::scheduled {

class GrantScheduler {
 public:
  // Messages are added to `messages`. A full frame takes `overhead` times its size in the fabric.
  GrantScheduler(Chip& chip, const ChipSpec& spec, double overhead, Ring<Packet>& messages);

  // Streams are numbered in the order in which they are added.
  std::uint32_t streams() const { return static_cast<std::uint32_t>(streams_.size()); }
  void add_stream(std::uint32_t source_edge, PortIndex port, ClassId id);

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
    std::uint32_t port_class = 0;  // a position in port_classes_
    ClassId class_id{};
    bool contending = false;  // wants more than it has been granted
    bool listed = false;      // in its port's round_robin
  };
  struct Port {
    std::int64_t window = 0;
    Serializer pace;
    Time next_grant;
  };

  struct PortClass : ClassTurn {
    Ring<std::uint32_t> round_robin;
    std::int64_t contenders = 0;
    Time next_grant;  // for what its last grant took of the uplinks, or while its queue is long
  };

  // What one class may take of the uplinks.
  struct FabricClass {
    Time booked_until;
    double share = 1;
    bool congested = false;  // in this round
    Time round_end;
  };

  PortClass* classes_of(PortIndex port) { return &port_classes_[std::size_t{port} * chip_.classes()]; }
  bool has_room(const Stream& stream) const;
  // When a requester that stays silent is taken to have been cut off.
  Time gone_at(const Stream& stream) const;
  bool is_backed_up(PortIndex port, ClassId id) const {
    return chip_.ports().backlog(port, id) * 2 > ports_[port].window;
  }
  void reschedule(Stream& stream, Time now);
  bool enlist(Stream& stream, Time now);
  void serve(PortIndex index, Time now);
  [[gnu::noinline]] ClassId class_to_serve(PortIndex index, Time now);
  [[gnu::noinline]] Time first_due(PortIndex index);
  void plan_next_grant(PortIndex index, Time now);
  void grant(Stream& stream, Time now);
  void book_uplinks(ClassId id, Time duration, Time now);
  void send(const Stream& stream, MessageType type);
  void adapt_fabric_share(FabricClass& fabric, bool congested, Time now);
  [[gnu::noinline]] void expire_silent_requester(Time now);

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
  std::vector<PortClass> port_classes_;        // port after port
  std::vector<FabricClass> fabric_;            // by ClassId
  std::unique_ptr<ClassOccupancy> occupancy_;  // null with one class
};

}  // namespace weft::fabric::scheduled
