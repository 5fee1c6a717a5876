// One thread's share of the units, and what it does in one window.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <queue>
#include <span>
#include <utility>
#include <vector>

#include "core/random.h"
#include "engine/inbox_sorter.h"
#include "engine/unit.h"

namespace weft::engine {

struct Window {
  Time start;
  Time end;
  unsigned parity = 0;  // parcels are double-buffered: one window's are read while the next one's are written
};

// Of W workers, number w has units w, w + W, w + 2W and so on.
class alignas(64) Worker {
 public:
  Worker(std::span<Unit* const> all_units, unsigned index, unsigned workers, Time lookahead,
         ChunkStore& store);

  // From now on visits each window's units in random order, which must make no difference.
  void shuffle_visits(std::uint64_t key) { shuffler_.emplace(key); }

  // Takes what `sender` addressed to this worker's units in the window before.
  void collect(Worker& sender, const Window& window);
  void run(const Window& window);
  void wake(std::uint32_t slot, Time time);

  Time next_event() const { return next_event_; }
  const Counters& counters() const { return context_.counters; }
  std::uint64_t packets_held() const;

 private:
  struct Slot {
    Unit* unit = nullptr;
    ChunkList inbox;
    Time wake = Time::never();  // its earliest entry in wakes_
    std::vector<Packet> later;  // a heap of packets from long links, which arrive several windows from now
    bool listed = false;        // in due_
  };
  struct Parcel {
    std::uint32_t slot;
    ChunkList chunks;
  };
  using Wake = std::pair<Time, std::uint32_t>;

  void list(std::uint32_t slot);
  void list_woken(Time end);
  void visit(std::uint32_t index, const Window& window);
  std::span<Arrival> gather(std::uint32_t index, const Window& window);
  void postpone(std::uint32_t index, const Packet& packet, const Window& window);

  unsigned workers_;
  Time lookahead_;
  Context context_;
  std::vector<Slot> slots_;
  std::vector<std::uint32_t> due_;
  std::vector<std::uint32_t> visiting_;
  std::priority_queue<Wake, std::vector<Wake>, std::greater<>> wakes_;
  std::array<std::vector<std::vector<Parcel>>, 2> parcels_;  // by parity, then by receiving worker
  Time next_event_;
  std::vector<Arrival> arrivals_;
  std::vector<Packet> matured_;
  InboxSorter sorter_;
  std::optional<Random> shuffler_;
};

}  // namespace weft::engine
