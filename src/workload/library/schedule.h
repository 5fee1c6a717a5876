// What each member does in a collective: who sends which piece to whom, after what. There is no time here.
//
// As in NCCL, a member runs several thread blocks side by side, each a series of steps that are taken in
// order. Pieces go through peer channels, one for each sender, receiver and channel, which keep their order.
// In one collective, a peer channel has one thread block at each end.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/containers/generator.h"
#include "workload/library/collective.h"
#include "workload/library/group.h"

namespace weft::workload {

// A run needs only lengths. Offsets, and Step::reduces, let the tests prove that a collective is correct.
struct Piece {
  Bytes offset;
  Bytes length;
  // Where every pair has data of its own (all-to-all and send-recv): whose it is, and for whom.
  Member origin = 0;
  Member target = 0;

  bool operator==(const Piece&) const = default;

  // One of `count` parts, of which the first are a byte longer than the rest.
  Piece part(std::int64_t count, std::int64_t index) const {
    const Bytes each = length / count;
    const std::int64_t longer = length.count() % count;
    return {offset + each * index + Bytes(std::min(index, longer)), each + Bytes(index < longer ? 1 : 0),
            origin, target};
  }
};

class Peers {
 public:
  static constexpr std::size_t kMost = 3;  // two children in a tree, and the next GPU of the host

  Peers() = default;
  explicit Peers(std::optional<Member> only) {
    if (only) add(*only);
  }

  void add(Member member) { members_.at(count_++) = member; }
  std::span<const Member> all() const { return {members_.data(), count_}; }

 private:
  std::array<Member, kMost> members_{};
  std::uint32_t count_ = 0;
};

// Take the piece from each of `from`, then give the result to each of `to`. An empty piece is not sent.
struct Step {
  struct After {
    std::uint32_t thread_block = 0;  // an earlier one of the same member
    std::int64_t steps = 0;          // must have been taken there
  };

  Piece piece;
  Peers from;
  Peers to;
  bool reduces = false;  // what arrives is added to the member's own data, and does not replace it
  After after;
};

struct ThreadBlock {
  std::uint32_t channel = 0;
  std::uint32_t slots = 0;  // the steps for which it has buffers, and so may give clear-to-send
  Generator<Step> steps;
};

// All that a member sends to one peer on one channel.
struct SendTotal {
  Member to = 0;
  std::uint32_t channel = 0;
  Bytes bytes;
};

class Schedule {
 public:
  Schedule() = default;
  Schedule(const Schedule&) = delete;
  Schedule& operator=(const Schedule&) = delete;
  virtual ~Schedule() = default;

  // The schedule must outlive the thread blocks.
  virtual std::vector<ThreadBlock> thread_blocks(Member member) const = 0;
  // All that the member's steps send, without going through them. A peer channel may be listed more than
  // once.
  virtual std::vector<SendTotal> send_totals(Member member) const = 0;
};

// The group has at least two members, and must outlive the schedule.
std::unique_ptr<Schedule> make_schedule(const Collective& collective, const Group& group,
                                        const Tuning& tuning);

struct Shortened {
  Collective collective;
  double share = 1;  // of the whole one's traffic
};

// Shortens a collective to about `share`, between 0 and 1, on the same connections. A ring stops early, since
// smaller blocks would leave only its latency. The others send fewer chunks to each peer.
Shortened shorten(const Collective& whole, const Group& group, const Tuning& tuning, double share);

// The smallest collective that still sends something on each connection of `whole`.
Collective smallest_like(const Collective& whole, const Group& group, const Tuning& tuning);

}  // namespace weft::workload
