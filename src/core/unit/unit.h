// What the engine schedules. Units share nothing mutable, and affect each other only by packets.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/counters.h"
#include "core/packet.h"
#include "core/unit/outbox.h"

namespace weft {

// A packet in an inbox. The unit may change it.
struct InboxEntry {
  union {
    std::uint64_t order;             // the scheduler's sort key
    mutable const InboxEntry* next;  // after that, for lists of the unit's own
  };
  Packet* packet;
};

// A large switch's inbox is too large for the cache, and its time order is not its order in memory.
inline void prefetch_after(const InboxEntry& current, std::span<const InboxEntry> inbox) {
  constexpr std::ptrdiff_t kAhead = 12;
  if (inbox.data() + inbox.size() - &current > kAhead) __builtin_prefetch((&current)[kAhead].packet, 1);
}

// What belongs to the thread on which a unit happens to run. Results must not depend on which thread that is,
// so what is recorded here can only be summed over all threads.
struct UnitContext {
  Outbox outbox;
  Counters counters;
  unsigned thread = 0;
  // Room for any unit to write a packet in. One on the stack would have to be aligned in every call.
  Packet scratch;
  std::vector<const InboxEntry*> lists;  // likewise for the heads of lists, which it leaves null
};

class Unit {
 public:
  Unit() = default;
  Unit(const Unit&) = delete;
  Unit& operator=(const Unit&) = delete;
  virtual ~Unit() = default;

  // Does everything that happens before `end`, and returns when it next has something to do unprompted.
  //
  // The inbox is ordered by arrival and then by port. What the unit has due at an instant comes before a
  // packet that arrives at it. The outcome must not depend on where one call ends and the next begins.
  virtual Time run(std::span<const InboxEntry> inbox, Time end, UnitContext& context) = 0;
  // A hint that it is about to be run, on about so many packets.
  virtual void prefetch_state(std::size_t /*arrivals*/) const {}
};

}  // namespace weft
