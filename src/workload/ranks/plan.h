// What the ranks of a job do: for each, a graph of operations that is produced as it is needed.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "core/containers/generator.h"
#include "core/ids.h"
#include "core/units.h"
#include "workload/library/collective.h"
#include "workload/program/gpu_time.h"

namespace weft::workload {

enum class Rank : std::uint32_t {};
// A position in Plan::groups().
enum class GroupId : std::uint32_t {};
// A rank's operations are numbered from 0, in the order of its script and through all its batches.
enum class OperationId : std::uint64_t {};

struct Compute {
  Time duration;
  bool on_gpu = true;  // or else the GPU is idle meanwhile
  // In a training job: the pass that it is part of, counted for each rank from 1, and that pass's
  // micro-batch.
  std::uint32_t pass = 0;
  std::uint32_t micro_batch = 0;
};

// The k-th call on a group in each member's script is one collective, and all of them must describe it alike.
// A member's calls on one group run one after another.
struct Call {
  GroupId group{};
  Collective collective;
};

// A send ends when all of it is acknowledged. Between two ranks, messages are matched in the order of
// sending.
struct Send {
  Rank to{};
  Bytes size;
  std::uint64_t tag = 0;
  // An eager message goes at once, and needs no receive. Any other is announced, and waits for clear-to-send
  // (rendezvous).
  bool eager = false;
  bool awaits_receive = false;  // an eager send that does not end until a receive has taken its message
};

// A receive takes a message of any size. An empty field matches anything.
struct Receive {
  std::optional<Rank> from;
  std::optional<std::uint64_t> tag = 0;
};

// The rank's part of a checkpoint, which ends when a storage node has all of it.
struct WriteCheckpoint {};

struct Operation {
  std::variant<Compute, Call, Send, Receive, WriteCheckpoint> work;
  // Operations of this batch or an earlier one that must have ended, and that must have started.
  std::vector<OperationId> after;
  std::vector<OperationId> after_start;
  // A lane stands for a CUDA stream or a CPU thread: its operations run one at a time. Of those that are
  // ready, the lowest number goes first.
  std::optional<std::uint32_t> lane;
  bool background = false;  // the next batch does not wait for it
  Purpose purpose = Purpose::kOther;
  std::string_view label;  // for messages; the text must outlive the job
};

// Batches of operations. Each is taken when all before it have ended, except for those in the background.
using Script = Generator<std::span<const Operation>>;

class Plan {
 public:
  Plan() = default;
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  virtual ~Plan() = default;

  virtual std::uint32_t ranks() const = 0;
  // The ranks of each group, by member. No rank is in a group twice.
  virtual const std::vector<std::vector<Rank>>& groups() const = 0;
  // Must give the same script on every call, from any thread.
  virtual Script script(Rank rank) const = 0;

  // A host with several NICs is so many consecutive ranks. The first has the script and takes all messages. A
  // message to the k-th of another host goes between the k-th NICs of the two.
  virtual std::uint32_t ranks_per_script() const { return 1; }

  // Ranks may come in teams of this size that wait for each other all the time, and whose scripts differ only
  // in that each names its own counterparts. One script then tells about the whole team.
  virtual std::uint32_t ranks_in_lockstep() const { return 1; }
  // The rank at a position in the team of `rank`. The one at position 0 leads, and has the lowest number.
  virtual Rank counterpart(Rank rank, std::uint32_t /*position*/) const { return rank; }
  // The group that has the counterparts of a group's members.
  virtual GroupId counterpart_group(GroupId group, std::uint32_t /*position*/) const { return group; }
  bool leads(Rank rank) const { return counterpart(rank, 0) == rank; }
};

// The limit on calls, or passes through a layer, over all ranks. Reading longer scripts would take many
// minutes.
inline constexpr double kMostOperations = 2e8;
inline constexpr const char* kTooLongForPackets =
    "it is too large to simulate packet by packet: lower iterations, or set fidelity to \"sampled\" or "
    "\"flow\"";

}  // namespace weft::workload
