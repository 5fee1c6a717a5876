// An egress port that stores the packets that wait for it: one queue for each class, with ECN marks, trimming
// and drops. The packets of all the ports of a device are in one PacketPool, which the device passes in.
//
// A trimmed packet stays in its class. It waits apart from whole packets, and the two kinds share the class's
// turns equally by bytes, so that headers are quick and cannot starve data (UEC section 4.1).
#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "network/fabric/device.h"
#include "network/fabric/ports/ecn.h"
#include "network/fabric/ports/egress_port.h"
#include "network/fabric/ports/packet_pool.h"

namespace weft::fabric {

// For each class of a port.
struct QueueLimits {
  // Queues count their bytes in 32 bits.
  static constexpr std::uint32_t kLongest = 0xE0000000;

  std::uint32_t data = kLongest;     // a whole packet that finds this much is trimmed or dropped
  std::uint32_t trimmed = kLongest;  // and a trimmed one is dropped
  EcnRule ecn;
};

// What several ports of a device have in common.
struct QueueRules {
  Time longest_control_wait = Time::never();  // a control packet that would wait this long is dropped
  std::uint64_t random_key = 0;               // of the device
  std::uint16_t trimmed_wire_bytes = 0;
  bool faces_nic = false;
  bool leaf_uplink = false;
  std::array<QueueLimits, kMaxClasses> queues{};  // by ClassId
};

inline constexpr QueueRules kNoLimitsOrMarks;

struct QueuedPortSpec {
  PortSpec port;
  const QueueRules* rules = &kNoLimitsOrMarks;  // which must outlive the port
  std::uint16_t number = 0;                     // in its device, for its random draws
};

class QueuedPort : public EgressPort {
 public:
  explicit QueuedPort(QueuedPortSpec spec);

  bool idle() const { return waiting_ == 0; }
  // Of whole packets.
  std::uint32_t queued_bytes(ClassId id) const { return whole(*this, id).bytes; }
  bool has_waiting(ClassId id) const { return !whole(*this, id).empty() || has_trimmed(id); }
  // Whether a data packet may skip the queue.
  bool can_send_at_once(const Packet& packet, Time now) const {
    return idle() && free_at() <= now && is_open(packet.class_id, now);
  }

  // Nothing can overtake a control packet, so its turn is known at once and it need not be stored.
  // False if it is dropped.
  bool offer_control(const Packet& packet, Time now, UnitContext& context) {
    // The limit stands for a queue of so many bytes, which last longer on a slowed link.
    const Time wait = free_at() - now;
    const Time longest = rules_->longest_control_wait;
    if (wait >= longest && wait > Time() && wait >= link().slowed(longest)) [[unlikely]] {
      drop(context.counters.queue_drops);
      return false;
    }
    send_control(packet, now, context);
    return true;
  }

  // Applies the limits of the packet's queue, which may trim it. False if it is dropped.
  bool admit(Packet& packet, Time now, UnitContext& context) {
    if (!is_trimmed(packet.code_point) && queued_bytes(packet.class_id) < least_limit(packet.class_id))
      return true;
    return admit_near_limit(packet, now, context);
  }

  // Returns the stored copy, which stays in its place until it is sent.
  Packet& enqueue(PacketPool& pool, const Packet& packet, Time now, UnitContext& context) {
    if (is_trimmed(packet.code_point)) [[unlikely]] {
      return enqueue_trimmed(pool, packet);
    }
    PacketPool::Queue& queue = whole(*this, packet.class_id);
    const bool marked = marks(packet.class_id, queue, true, now, context);
    Packet& stored = store(pool, queue, packet);
    if (marked) stored.congestion_experienced = true;
    return stored;
  }

  // Counts a packet that this port will not send, for the port and for `cause`.
  [[gnu::noinline]] void drop(std::uint64_t& cause);

  // Counts a packet that the port sends towards the run's data_packet_hops and fabric_bytes.
  void count_hop(const Packet& packet, UnitContext& context) const {
    if (!is_whole_write(packet)) return;
    ++context.counters.data_packet_hops;
    if (rules_->leaf_uplink) context.counters.fabric_bytes += packet.payload_bytes;
  }

  // ---- A port that is never held and shares nothing can be served late, all at once. Any other is a
  // ServedPort.

  // Takes a whole packet of the only class that finds a short queue, which is the usual case, and returns
  // false for any other. The port has been drained, and no other packet will come before `alone_until`.
  bool try_offer(PacketPool& pool, const Packet& packet, Time alone_until, UnitContext& context) {
    if (!is_whole_data(packet.code_point) || class_count() > 1) return false;
    if (idle() && free_at() <= alone_until) {
      // Its turn is known, so it need not be stored, and it is alone, so it is not marked.
      peak_queue_ = std::max(peak_queue_, free_at() > packet.arrival ? std::uint32_t{packet.wire_bytes} : 0U);
      count_hop(packet, context);
      link().transmit(packet, std::max(packet.arrival, free_at()), context);
      return true;
    }
    if (limits(kDefaultClass).ecn.on_arrival || first_queue_.bytes >= least_limit(kDefaultClass))
      return false;
    store(pool, first_queue_, packet);
    return true;
  }

  // Starts every packet whose turn comes at `until` or before.
  void drain(PacketPool& pool, Time until, UnitContext& context) {
    while (free_at() <= until && !idle()) {
      if (class_count() > 1) [[unlikely]] {
        count_hop(*send_next_of_several(pool, free_at(), context), context);
        continue;
      }
      const Packet& packet = dequeue(pool, kDefaultClass, free_at(), context);
      count_hop(packet, context);
      link().transmit(packet, free_at(), context);
    }
  }

  // The classes that have packets waiting.
  ClassMask backlogged() const;

  void for_each_waiting(ClassId id, const auto& visit) const {
    PacketPool::for_each(whole(*this, id), visit);
    if (has_trimmed(id)) PacketPool::for_each((*extras_->queues)[index_of(id)].trimmed, visit);
  }
  // Drops all that waits in a class, for `cause`.
  void flush(PacketPool& pool, ClassId id, std::uint64_t& cause);

  PortStats stats(Time now) const;

  // For a device that is about to handle so many packets: its ports, and the packets that they will send
  // first.
  static void prefetch_ports(const auto& ports, const PacketPool& pool, std::size_t arrivals) {
    const bool has_all_packets = pool.prefetch_for(arrivals);
    if (arrivals * 2 < ports.size()) return;
    prefetch_all(ports);
    if (has_all_packets) return;
    for (const QueuedPort& port : ports) __builtin_prefetch(port.first_queue_.last);
    for (const QueuedPort& port : ports) {
      if (!port.first_queue_.empty()) prefetch(&PacketPool::front(port.first_queue_));
    }
  }

 protected:
  // For a port that is free and not idle. Null if all its data is held.
  const Packet* send_next(PacketPool& pool, Time now, UnitContext& context) {
    if (class_count() > 1) [[unlikely]] {
      return send_next_of_several(pool, now, context);
    }
    if (!is_open(kDefaultClass, now)) return nullptr;
    const Packet& packet = dequeue(pool, kDefaultClass, now, context);
    send_data(packet, now, context);
    return &packet;
  }

 private:
  struct ClassQueues {
    PacketPool::Queue whole;  // unused in the default class
    PacketPool::Queue trimmed;
    std::int32_t trimmed_credit = 0;  // bytes by which data is ahead while both kinds wait
  };
  // What only a congested port, or one with several classes, has.
  struct Extras {
    std::uint64_t ecn_marks = 0;
    std::uint64_t trims = 0;
    std::uint64_t drops = 0;
    std::unique_ptr<std::array<ClassQueues, kMaxClasses>> queues;
  };

  template <class Self>
  static std::conditional_t<std::is_const_v<Self>, const PacketPool::Queue, PacketPool::Queue>& whole(
      Self& self, ClassId id) {
    if (id == kDefaultClass) [[likely]] {
      return self.first_queue_;
    }
    return (*self.extras_->queues)[index_of(id)].whole;
  }

  Extras& extras();
  ClassQueues& class_queues(ClassId id);
  bool has_trimmed(ClassId id) const { return (with_trimmed_ & class_bit(id)) != 0; }
  std::uint64_t random_key() const { return rules_->random_key + number_; }
  const QueueLimits& limits(ClassId id) const { return rules_->queues[index_of(id)]; }
  std::uint32_t least_limit(ClassId id) const { return limits(id).data - limits(id).data / 8; }
  [[gnu::noinline]] bool admit_near_limit(Packet& packet, Time now, UnitContext& context);

  bool marks(ClassId id, const PacketPool::Queue& queue, bool on_arrival, Time now, UnitContext& context) {
    return limits(id).ecn.on_arrival == on_arrival && queue.bytes > limits(id).ecn.kmin &&
           draw_mark(id, now, context);
  }
  [[gnu::noinline]] bool draw_mark(ClassId id, Time now, UnitContext& context);

  Packet& store(PacketPool& pool, PacketPool::Queue& queue, const Packet& packet) {
    ++waiting_;
    Packet& stored = pool.push(queue, packet);
    peak_queue_ = std::max(peak_queue_, queue.bytes);
    return stored;
  }
  [[gnu::noinline]] Packet& enqueue_trimmed(PacketPool& pool, const Packet& packet);

  Packet& dequeue(PacketPool& pool, ClassId id, Time now, UnitContext& context) {
    --waiting_;
    if (has_trimmed(id)) [[unlikely]] {
      if (Packet* const trimmed = take_trimmed_in_turn(pool, id)) return *trimmed;
    }
    PacketPool::Queue& queue = whole(*this, id);
    Packet& packet = pool.pop(queue);
    if (marks(id, queue, false, now, context)) packet.congestion_experienced = true;
    return packet;
  }
  // Null if it is a whole packet's turn.
  [[gnu::noinline]] Packet* take_trimmed_in_turn(PacketPool& pool, ClassId id);
  [[gnu::noinline]] const Packet* send_next_of_several(PacketPool& pool, Time now, UnitContext& context);

  ClassMask with_trimmed_ = 0;  // the classes in which a trimmed packet waits
  std::uint16_t number_;
  std::uint32_t waiting_ = 0;
  [[no_unique_address]] PacketPool::Queue first_queue_;  // the whole packets of the default class
  std::uint32_t peak_queue_ = 0;
  const QueueRules* rules_;
  std::unique_ptr<Extras> extras_;  // made on first use
};

// A large fabric has tens of millions of ports.
static_assert(sizeof(QueuedPort) == 96);

}  // namespace weft::fabric
