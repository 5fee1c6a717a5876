// Transfers that are known before the run, with the triggers that chain them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/ids.h"
#include "core/units.h"

namespace weft::workload {

// A position in FlowSet::triggers.
enum class TriggerIndex : std::uint32_t {};

// Flows are read before the GPUs are counted. Until then a storage node has a number that no GPU can have.
inline constexpr std::uint32_t kFirstStorageNumber = 1U << 31;

constexpr std::optional<std::uint32_t> storage_number_of(GpuId end) {
  return index_of(end) >= kFirstStorageNumber ? std::optional(index_of(end) - kFirstStorageNumber)
                                              : std::nullopt;
}

struct Flow {
  GpuId source{};
  GpuId destination{};
  Bytes size;
  Time start;  // after the job's; unused if the flow waits for a trigger
  std::optional<TriggerIndex> waits_for;
  std::optional<TriggerIndex> signals_when_sent;      // the sender has the last acknowledgement
  std::optional<TriggerIndex> signals_when_received;  // the receiver has the last byte
  // The position of an earlier flow between the same GPUs, whose connection this one uses too.
  std::optional<std::uint32_t> shares_connection_of;
  std::uint32_t line = 0;  // in FlowSet::file
};

// A trigger acts at once and across hosts, as htsim's do. Its waiters are the flows that name it, in their
// order.
struct Trigger {
  enum class Kind : std::uint8_t {
    kOneShot,    // the one signal releases every waiter
    kMultiShot,  // each signal releases the next waiter
    kBarrier,    // signal number `count` releases every waiter
  };
  Kind kind = Kind::kOneShot;
  std::uint32_t count = 1;
  std::uint64_t id = 0;  // as the file calls it
  std::uint32_t line = 0;
};

struct FlowSet {
  std::string file;                   // where the flows were written
  std::optional<std::uint32_t> gpus;  // how many the file says that there are
  std::vector<Flow> flows;
  std::vector<Trigger> triggers;
};

// Throws an InputError, with the line, unless every flow will start and no trigger is misused.
void check_triggers(const FlowSet& set);

}  // namespace weft::workload
