// One thread's share of the units, and what it does in one window. A worker that has visited its own units
// steals those that another has not got to, so the load evens out however it falls.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <queue>
#include <span>
#include <utility>
#include <vector>

#include "core/archive.h"
#include "core/random.h"
#include "core/unit/unit.h"
#include "sim/engine/inbox_sorter.h"

namespace weft::engine {

struct Window {
  Time start;
  Time end;
  std::uint64_t number = 0;

  // Mailboxes are double-buffered: one window's is read while the next one's is written.
  std::size_t parity() const { return number % 2; }
};

// Where the packets for a unit go.
struct Address {
  std::uint32_t owner = 0;  // a worker, or the number of workers plus a process
  std::uint32_t slot = 0;   // of the worker; for another process, the unit's id
};

class Worker;

// What the workers of one process know of each other.
struct WorkerPool {
  Time lookahead;
  const std::atomic<bool>* interrupt = nullptr;
  std::vector<std::unique_ptr<Worker>> workers;
  std::vector<Address> addresses;  // by unit

  bool interrupted() const { return interrupt != nullptr && interrupt->load(std::memory_order_relaxed); }
};

class alignas(64) Worker {
 public:
  Worker(const WorkerPool& pool, unsigned index, unsigned owners, std::size_t units, ChunkStore& store);

  // Returns the unit's slot.
  std::uint32_t add_unit(UnitId id, Unit& unit);
  // From now on visits each window's units in random order, which must make no difference.
  void shuffle_visits(std::uint64_t key) { shuffler_.emplace(key); }

  void run(const Window& window);
  void wake(std::uint32_t slot, Time time);

  // After a window: moves what it sent to `process` into `packer`, up to about `most` bytes in all. True once
  // none is left.
  bool export_packets(unsigned process, const Window& window, Packer& packer, std::size_t most);
  // Sends another process's packets on, as if its own units had sent them in the window.
  void import_packets(Unpacker unpacker, const Window& window);

  void forget_spare_chunks() { context_.outbox.forget_spare_chunks(); }

  Time next_event() const { return next_event_; }
  // The visits and packets of its last window.
  std::size_t recent_work() const { return work_; }
  const Counters& counters() const { return context_.counters; }
  std::uint64_t packets_held() const;

 private:
  struct Slot {
    Unit* unit = nullptr;
    ChunkList inbox;
    Time wake = Time::never();  // its earliest entry in wakes_
    std::vector<Packet> later;  // a heap of packets from long links, which arrive several windows from now
    UnitId id{};
    bool listed = false;  // in due_
  };
  struct PacketBatch {
    std::uint32_t slot;
    ChunkList chunks;
  };
  // What to prefetch for a visit, without touching a slot that another thread may have claimed.
  struct Preview {
    const Unit* unit;
    const Chunk* first_chunk;
    std::size_t packets;
  };
  using Wake = std::pair<Time, std::uint32_t>;
  // What this worker leaves for one owner to collect in the next window.
  struct Mailbox {
    std::vector<PacketBatch> batches;
    std::vector<Wake> deadlines;  // of its units that this worker visited
  };

  void mark_due(std::uint32_t slot);
  void collect(Mailbox& mailbox);
  void mark_woken_due(Time end);
  void order_visits();
  void visit_own(const Window& window);
  void steal_from(Worker& other, const Window& window);
  std::optional<std::uint32_t> claim();
  Time visit(Slot& slot, const Window& window);
  std::span<InboxEntry> gather(Slot& slot, const Window& window);
  void postpone(Slot& slot, const Packet& packet, const Window& window);
  void post_batches(const Window& window);

  const WorkerPool& pool_;
  UnitContext context_;
  std::vector<std::uint32_t> due_;
  std::priority_queue<Wake, std::vector<Wake>, std::greater<>> wakes_;
  std::array<std::vector<Mailbox>, 2> mailboxes_;  // by parity, then by owner
  Time next_event_;
  std::size_t work_ = 0;
  std::vector<InboxEntry> arrivals_;
  std::vector<const Packet*> early_;  // the first early_count_ are in the inbox, and arrive after the window
  std::size_t early_count_ = 0;
  std::vector<Packet> from_later_;  // the packets of a slot's `later` that arrive in this window
  InboxSorter sorter_;
  std::optional<Random> shuffler_;

  // Other workers use these when they steal. A slot belongs to whoever has claimed it.
  alignas(64) std::atomic<std::uint64_t> open_window_ = 0;  // the one that visiting_ is for
  std::atomic<std::size_t> claimed_ = 0;
  std::vector<std::uint32_t> visiting_;
  std::vector<Preview> previews_;  // of the same slots
  std::vector<Slot> slots_;
};

}  // namespace weft::engine
