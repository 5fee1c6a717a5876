// What each member does in a collective: who sends which piece to whom, after what. There is no time here.
//
// As in NCCL, a member runs several thread blocks side by side, each a series of steps that are taken in
// order. Pieces go through peer channels, one for each sender, receiver and channel, which keep their order.
// In one collective, a peer channel has one thread block at each end.
//
// Under NVLS a peer in the same host stands for the scale-up switch. Each member sends to the next, which
// puts the true load on every link, and what a member takes from the one before is made of what all of them
// sent. Under CollNet a peer in another host stands for the fabric's switches in the same way.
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
  bool operator==(const Peers&) const = default;

 private:
  std::array<Member, kMost> members_{};
  std::uint32_t count_ = 0;
};

// Take the piece from each of `from`, then give the result to each of `to`. An empty piece is not sent.
struct Step {
  struct After {
    std::uint32_t thread_block = 0;  // of the same member, which only this one waits for
    std::int64_t steps = 0;          // must have been taken there
  };

  Piece piece;
  Peers from;
  Peers to;
  bool reduces = false;  // what arrives is added to the member's own data, and does not replace it
  After after;
  // In PAT the same piece of several members' blocks goes at once. Each owner is `stride` before the last.
  std::uint32_t blocks = 1;
  std::uint32_t stride = 0;
  std::uint32_t buffers =
      0;  // in NVLS, the heads' buffers that the piece is copied into or out of, one by one

  Bytes size() const { return piece.length * blocks; }
};

// Channels from this one on lead through SHARP. They have connections of their own, which end in a switch.
inline constexpr std::uint32_t kFirstSharpChannel = 1024;

struct ThreadBlock {
  std::uint32_t channel = 0;
  std::uint32_t slots = 0;  // the steps for which it has buffers, and so may give clear-to-send
  Generator<Step> steps;
  double threads = 1;                          // its share of those of its channel
  std::optional<std::uint32_t> sharp_channel;  // takes the place of `channel` for peers in other hosts
};

// All that a member sends to one peer on one channel.
struct SendTotal {
  Member to = 0;
  std::uint32_t channel = 0;
  Bytes bytes;
};

class Schedule {
 public:
  explicit Schedule(const Choice& choice) : choice_(choice) {}
  Schedule(const Schedule&) = delete;
  Schedule& operator=(const Schedule&) = delete;
  virtual ~Schedule() = default;

  const Choice& choice() const { return choice_; }

  // The schedule must outlive the thread blocks.
  virtual std::vector<ThreadBlock> thread_blocks(Member member) const = 0;
  // All that the member's steps send, with the protocol's flags, without going through them. A peer channel
  // may be listed more than once.
  std::vector<SendTotal> send_totals(Member member) const;

 private:
  // The same without the flags.
  virtual std::vector<SendTotal> payload_totals(Member member) const = 0;

  Choice choice_;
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
