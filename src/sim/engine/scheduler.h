// Something that runs units in time order: the engine, or the oracle that the tests hold it against.
#pragma once

#include <cstdint>
#include <optional>

#include "core/counters.h"
#include "core/units.h"

namespace weft::engine {

class Scheduler {
 public:
  Scheduler() = default;
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  virtual ~Scheduler() = default;

  // Does everything that happens before `end`, which never goes back.
  virtual void run_until(Time end) = 0;
  // Nothing happens before this. Time::never() once nothing is left to happen.
  virtual Time next_event() const = 0;
  // Set once an interrupt has stopped the run for good. No unit has got beyond this time, and some may not
  // have reached it.
  virtual std::optional<Time> interrupted_at() const { return std::nullopt; }

  // Gives back the memory of the packets, if there are none.
  virtual void shrink() {}

  // These two cover this process only.
  virtual Counters counters() const = 0;
  virtual std::uint64_t packets_on_links() const = 0;
};

}  // namespace weft::engine
