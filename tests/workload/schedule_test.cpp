// Follows the data through every algorithm, with no time and no network.
#include "workload/library/schedule.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <deque>
#include <map>
#include <set>

#include "support/printers.h"

namespace weft::workload {
namespace {

// A sum of members' contributions, in which one that was added twice shows.
using Value = std::multiset<Member>;

// What a member holds of one buffer: the value from each offset up to the next.
class Buffer {
 public:
  explicit Buffer(Value all = {}) : runs_{{Bytes(), std::move(all)}} {}

  void set(const Piece& piece, const Value& value) {
    const auto end = cut(piece.offset + piece.length);
    const auto first = cut(piece.offset);
    runs_.erase(first, end);
    runs_[piece.offset] = value;
  }

  // Empty unless all of the piece has one value.
  Value get(const Piece& piece) {
    const auto end = cut(piece.offset + piece.length);
    const auto first = cut(piece.offset);
    return std::all_of(first, end, [&](const auto& run) { return run.second == first->second; })
               ? first->second
               : Value();
  }

 private:
  std::map<Bytes, Value>::iterator cut(Bytes at) {
    return runs_.emplace(at, std::prev(runs_.upper_bound(at))->second).first;
  }

  std::map<Bytes, Value> runs_;
};

struct Shape {
  std::vector<GpuId> gpus;
  std::uint32_t per_server = 1;

  Group group() const { return {gpus, {.gpus_per_server = per_server}}; }
  std::uint32_t size() const { return static_cast<std::uint32_t>(gpus.size()); }
};

Shape first_gpus(std::uint32_t count, std::uint32_t per_server) {
  Shape shape{.per_server = per_server};
  for (std::uint32_t gpu = 0; gpu < count; ++gpu) shape.gpus.push_back(GpuId{gpu});
  return shape;
}

// Takes the steps of all members under the rules of a real run: peer channels keep their order, and a sender
// may send only for a step within its receiver's slots.
class Walk {
 public:
  using PeerChannelKey = std::tuple<Member, Member, std::uint32_t>;

  Walk(const Collective& collective, const Shape& shape, const Tuning& tuning = {})
      : group_(shape.group()), schedule_(make_schedule(collective, group_, tuning)), members_(shape.size()) {
    for (Member member = 0; member < shape.size(); ++member) {
      for (ThreadBlock& thread_block : schedule_->thread_blocks(member))
        members_[member].thread_blocks.push_back({std::move(thread_block)});
    }
  }

  Buffer& buffer(Member member, Member origin = 0, Member target = 0) {
    return members_[member].buffers[{origin, target}];
  }

  void run() {
    for (bool moved = true; std::exchange(moved, false);) {
      for (Member member = 0; member < members_.size(); ++member) {
        for (Running& running : members_[member].thread_blocks) moved |= advance(member, running);
      }
    }
    for (Member member = 0; member < members_.size(); ++member) {
      for (const Running& running : members_[member].thread_blocks)
        ASSERT_TRUE(running.window.empty()) << "deadlock";
      for (const SendTotal& total : schedule_->send_totals(member))
        peer_channels_[{member, total.to, total.channel}].announced += total.bytes;
    }
    for (const auto& [key, peer_channel] : peer_channels_) {
      ASSERT_TRUE(peer_channel.credits == 0 && peer_channel.pieces.empty());
      ASSERT_EQ(peer_channel.sent, peer_channel.announced);
    }
  }

  template <class Test>
  Bytes sent(Test counts) const {
    Bytes sum;
    for (const auto& [key, peer_channel] : peer_channels_) {
      if (counts(std::get<0>(key), std::get<1>(key))) sum += peer_channel.sent;
    }
    return sum;
  }
  Bytes sent_by(Member member) const {
    return sent([&](Member from, Member) { return from == member; });
  }
  Bytes sent_in_all() const {
    return sent([](Member, Member) { return true; });
  }

 private:
  struct Running {
    ThreadBlock thread_block;
    std::deque<std::pair<std::int64_t, Step>> window;
    std::int64_t produced = 0;
  };
  struct State {
    std::vector<Running> thread_blocks;
    std::map<std::pair<Member, Member>, Buffer> buffers;
  };
  struct PeerChannel {
    std::deque<std::pair<Piece, Value>> pieces;
    int credits = 0;
    Bytes sent;
    Bytes announced;
  };

  bool advance(Member member, Running& running) {
    const std::uint32_t channel = running.thread_block.channel;
    if (running.window.size() < running.thread_block.slots) {
      if (const Step* step = running.thread_block.steps.next()) {
        const std::int64_t number = running.produced++;
        if (step->piece.length == Bytes()) return true;
        running.window.emplace_back(number, *step);
        for (const Member from : step->from.all()) ++peer_channels_[{from, member, channel}].credits;
        return true;
      }
    }
    if (running.window.empty()) return false;
    const Step& step = running.window.front().second;
    const Running& other = members_[member].thread_blocks[step.after.thread_block];
    const bool ready =
        (other.window.empty() ? other.produced : other.window.front().first) >= step.after.steps &&
        std::ranges::none_of(
            step.from.all(),
            [&](Member from) { return peer_channels_[{from, member, channel}].pieces.empty(); }) &&
        std::ranges::all_of(step.to.all(),
                            [&](Member to) { return peer_channels_[{member, to, channel}].credits > 0; });
    if (!ready) return false;
    take(member, channel, step);
    running.window.pop_front();
    return true;
  }

  void take(Member member, std::uint32_t channel, const Step& step) {
    Buffer& own = buffer(member, step.piece.origin, step.piece.target);
    Value value = step.reduces || step.from.all().empty() ? own.get(step.piece) : Value();
    for (const Member from : step.from.all()) {
      auto& pieces = peer_channels_[{from, member, channel}].pieces;
      EXPECT_TRUE(pieces.front().first == step.piece);
      value.merge(pieces.front().second);
      pieces.pop_front();
    }
    own.set(step.piece, value);
    for (const Member to : step.to.all()) {
      PeerChannel& peer_channel = peer_channels_[{member, to, channel}];
      --peer_channel.credits;
      peer_channel.sent += step.piece.length;
      peer_channel.pieces.emplace_back(step.piece, value);
    }
  }

  Group group_;
  std::unique_ptr<Schedule> schedule_;
  std::vector<State> members_;
  std::map<PeerChannelKey, PeerChannel> peer_channels_;
};

Value everyone(const Shape& shape) {
  Value all;
  for (Member member = 0; member < shape.size(); ++member) all.insert(member);
  return all;
}

// Even, odd and prime counts; full, uneven and scattered servers; from 4 bytes to more than one pass.
template <class Check>
void for_all_cases(Check check) {
  const std::vector<Shape> shapes{
      first_gpus(2, 1), first_gpus(3, 1),  first_gpus(7, 1),
      first_gpus(5, 8), first_gpus(9, 3),  first_gpus(6, 2),
      first_gpus(8, 4), first_gpus(11, 4), {{GpuId{9}, GpuId{2}, GpuId{8}, GpuId{0}, GpuId{5}, GpuId{6}}, 4}};
  for (const Shape& shape : shapes) {
    for (const Bytes size :
         {Bytes(4), Bytes(1001), Bytes(300'007), Bytes::mib(shape.size() <= 6 ? 30 : 3) + Bytes(5)}) {
      SCOPED_TRACE(fmt::format("{} bytes on {} members, {} to a server", size.count(), shape.size(),
                               shape.per_server));
      check(shape, size);
    }
  }
}

Piece block(const Shape& shape, Bytes size, Member member) {
  return Piece{.length = size}.part(shape.size(), member);
}

// The textbook's count for each member, to within the rounding of a block to whole bytes.
void expect_each_sends(const Walk& walk, const Shape& shape, Bytes size, std::int64_t halves) {
  EXPECT_EQ(walk.sent_in_all(), size * halves * (shape.size() - 1));
  for (Member member = 0; member < shape.size(); ++member) {
    EXPECT_NEAR(walk.sent_by(member).real(), (size * halves).real() * (shape.size() - 1) / shape.size(), 8);
  }
}

void sum_everywhere(Walk& walk, const Shape& shape, Bytes size) {
  for (Member member = 0; member < shape.size(); ++member) walk.buffer(member) = Buffer({member});
  walk.run();
  for (Member member = 0; member < shape.size(); ++member) {
    EXPECT_EQ(walk.buffer(member).get({.length = size}), everyone(shape));
  }
}

TEST(ScheduleSlow, RingAndHierarchicalAllReduceLeaveEverySumEverywhere) {
  for (const Algorithm algorithm : {Algorithm::kRing, Algorithm::kHierarchical}) {
    for_all_cases([&](const Shape& shape, Bytes size) {
      Walk walk({CollectiveKind::kAllReduce, size}, shape, {algorithm});
      sum_everywhere(walk, shape, size);
      expect_each_sends(walk, shape, size, 2);
    });
  }
}

TEST(ScheduleSlow, TreeAllReduceSendsTheBufferUpAndDownEveryEdge) {
  for_all_cases([](const Shape& shape, Bytes size) {
    Walk walk({CollectiveKind::kAllReduce, size}, shape, {Algorithm::kTree});
    sum_everywhere(walk, shape, size);
    EXPECT_EQ(walk.sent_in_all(), size * 2 * (shape.size() - 1));
  });
}

TEST(ScheduleSlow, ReduceScatterLeavesEachMemberTheSumOfItsBlock) {
  for_all_cases([](const Shape& shape, Bytes size) {
    Walk walk({CollectiveKind::kReduceScatter, size}, shape);
    for (Member member = 0; member < shape.size(); ++member) walk.buffer(member) = Buffer({member});
    walk.run();
    for (Member member = 0; member < std::min<std::int64_t>(shape.size(), size.count()); ++member) {
      EXPECT_EQ(walk.buffer(member).get(block(shape, size, member)), everyone(shape));
    }
    expect_each_sends(walk, shape, size, 1);
  });
}

TEST(ScheduleSlow, AllGatherLeavesEveryBlockEverywhere) {
  for_all_cases([](const Shape& shape, Bytes size) {
    Walk walk({CollectiveKind::kAllGather, size}, shape);
    const auto owners = static_cast<Member>(std::min<std::int64_t>(shape.size(), size.count()));
    for (Member owner = 0; owner < owners; ++owner)
      walk.buffer(owner).set(block(shape, size, owner), {owner});
    walk.run();
    for (Member member = 0; member < shape.size(); ++member) {
      for (Member owner = 0; owner < owners; ++owner) {
        EXPECT_EQ(walk.buffer(member).get(block(shape, size, owner)), Value{owner});
      }
    }
    expect_each_sends(walk, shape, size, 1);
  });
}

TEST(Schedule, BroadcastReachesEveryMemberOnce) {
  for_all_cases([](const Shape& shape, Bytes size) {
    Walk walk({CollectiveKind::kBroadcast, size}, shape);
    walk.buffer(0) = Buffer({1});
    walk.run();
    for (Member member = 0; member < shape.size(); ++member) {
      EXPECT_EQ(walk.buffer(member).get({.length = size}), Value{1});
      EXPECT_EQ(walk.sent([&](Member, Member to) { return to == member; }), member == 0 ? Bytes() : size);
    }
  });
}

TEST(ScheduleSlow, SendReceiveMovesEachBufferToTheNextMember) {
  for_all_cases([](const Shape& shape, Bytes size) {
    Walk walk({CollectiveKind::kSendReceive, size}, shape);
    const auto next = [&](Member member) { return (member + 1) % shape.size(); };
    for (Member member = 0; member < shape.size(); ++member)
      walk.buffer(member, member, next(member)) = Buffer({member});
    walk.run();
    for (Member member = 0; member < shape.size(); ++member) {
      EXPECT_EQ(walk.buffer(next(member), member, next(member)).get({.length = size}), Value{member});
      EXPECT_EQ(walk.sent_by(member), size);
    }
  });
}

// Returns the bytes that should have moved between members.
template <class SizeOf>
Bytes exchange_all(Walk& walk, const Shape& shape, SizeOf size_of) {
  const std::uint32_t pairs = shape.size() * shape.size();
  for (std::uint32_t pair = 0; pair < pairs; ++pair) {
    const Member origin = pair / shape.size();
    walk.buffer(origin, origin, pair % shape.size()) = Buffer({origin});
  }
  walk.run();
  Bytes moved;
  for (std::uint32_t pair = 0; pair < pairs; ++pair) {
    const Member origin = pair / shape.size();
    const Member target = pair % shape.size();
    const Bytes size = size_of(origin, target);
    if (size == Bytes() || origin == target) continue;
    EXPECT_EQ(walk.buffer(target, origin, target).get({.length = size}), Value{origin});
    moved += size;
  }
  return moved;
}

TEST(ScheduleSlow, AllToAllDeliversEveryPairsBlockWithAndWithoutPxn) {
  for_all_cases([](const Shape& shape, Bytes size) {
    const Group group = shape.group();
    const auto between_hosts = [&](Member from, Member to) {
      return group.coords_of(from).host != group.coords_of(to).host;
    };
    const auto size_of = [&](Member, Member target) { return block(shape, size, target).length; };
    Walk direct({CollectiveKind::kAllToAll, size}, shape, {.pxn = false});
    Walk pxn({CollectiveKind::kAllToAll, size}, shape, {.pxn = true});
    exchange_all(direct, shape, size_of);
    exchange_all(pxn, shape, size_of);
    expect_each_sends(direct, shape, size, 1);
    EXPECT_EQ(pxn.sent(between_hosts), direct.sent(between_hosts));
  });
}

TEST(Schedule, AnUnevenAllToAllFollowsItsSharesThereAndBack) {
  const Shape shape = first_gpus(4, 2);
  const std::array sizes{Bytes::kib(512), Bytes(), Bytes::kib(384), Bytes::kib(128)};
  for (const bool returning : {false, true}) {
    const Shares shares{{0, 0.5, 0.5, 0.875, 1}, returning};
    Walk walk({CollectiveKind::kAllToAll, Bytes::mib(1), &shares}, shape, {.pxn = false});
    const Bytes moved = exchange_all(
        walk, shape, [&](Member origin, Member target) { return sizes.at(returning ? origin : target); });
    EXPECT_EQ(walk.sent_in_all(), moved);
  }
}

TEST(Schedule, TrafficBetweenFullServersStaysOnItsRailAndLoadsAllNicsAlike) {
  const Bytes size = Bytes::mib(6);
  const std::vector<std::pair<CollectiveKind, Algorithm>> cases{
      {CollectiveKind::kAllReduce, Algorithm::kRing},
      {CollectiveKind::kAllReduce, Algorithm::kHierarchical},
      {CollectiveKind::kAllToAll, Algorithm::kRing}};
  for (const std::uint32_t servers : {2U, 3U}) {
    for (const auto& [kind, algorithm] : cases) {
      Walk walk({kind, size}, first_gpus(servers * 4, 4), {algorithm});
      walk.run();
      const Bytes all = walk.sent([](Member from, Member to) { return from / 4 != to / 4; });
      for (Member member = 0; member < servers * 4; ++member) {
        const auto on_rail = [&](Member from, Member to) {
          return from == member && to != from && to % 4 == from % 4;
        };
        EXPECT_EQ(walk.sent(on_rail), all / (std::int64_t{servers} * 4));
      }
    }
  }
}

TEST(Schedule, TheFirstTreeOfTwelveHostsIsNccls) {
  Walk walk({CollectiveKind::kAllReduce, Bytes(4)}, first_gpus(12, 1), {Algorithm::kTree});
  walk.run();
  const std::array<Member, 12> parents{0, 2, 4, 2, 8, 6, 4, 6, 0, 10, 8, 10};
  for (Member host = 1; host < 12; ++host) {
    EXPECT_EQ(walk.sent([&](Member from, Member to) { return from == host && to == parents.at(host); }),
              Bytes(4));
  }
}

TEST(Schedule, NoHostOfADoubleTreeSendsMoreThanTwiceTheBuffer) {
  for (std::uint32_t hosts = 2; hosts <= 20; ++hosts) {
    const Shape shape = first_gpus(hosts, 1);
    Walk walk({CollectiveKind::kAllReduce, Bytes::kib(64)}, shape, {Algorithm::kTree});
    sum_everywhere(walk, shape, Bytes::kib(64));
    for (Member host = 0; host < hosts; ++host) EXPECT_LE(walk.sent_by(host), Bytes::kib(128)) << hosts;
  }
}

TEST(SmallestCollective, KeepsEveryLaneOfAHierarchicalAllReduceInAWideDomain) {
  std::vector<GpuId> gpus(144);
  for (std::uint32_t gpu = 0; gpu < gpus.size(); ++gpu) gpus[gpu] = GpuId{gpu};
  const Group group(gpus, {.gpus_per_server = 72});
  const Tuning tuning{.algorithm = Algorithm::kHierarchical};
  const Collective whole{CollectiveKind::kAllReduce, Bytes::gib(1)};
  const Collective smallest = smallest_like(whole, group, tuning);
  EXPECT_LT(smallest.size, Bytes::mib(8));
  EXPECT_EQ(make_schedule(smallest, group, tuning)->thread_blocks(0).size(),
            make_schedule(whole, group, tuning)->thread_blocks(0).size());
}

}  // namespace
}  // namespace weft::workload
