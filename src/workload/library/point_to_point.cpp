// The collectives that NCCL builds from sends and receives: all-to-all and send-recv.
#include <bit>
#include <memory>

#include "workload/library/algorithms.h"

namespace weft::workload {
namespace {

// What one member does with all the data of one pair.
struct Hop {
  Piece data;
  std::optional<Member> from;
  std::optional<Member> to;
};

Generator<Step> in_chunks(Generator<Hop> hops, const Group& group, Bytes network_chunk, Bytes local_chunk) {
  while (const Hop* hop = hops.next()) {
    const bool is_local = group.coords_of(hop->data.origin).host == group.coords_of(hop->data.target).host;
    const std::int64_t chunks = pieces_in(hop->data.length, is_local ? local_chunk : network_chunk);
    Step step{.from = Peers(hop->from), .to = Peers(hop->to)};
    for (std::int64_t chunk = 0; chunk < chunks; ++chunk) {
      step.piece = hop->data.part(chunks, chunk);
      co_yield step;
    }
  }
}

// A channel has a thread block for each role.
enum class Role : std::uint8_t { kSender, kRelay, kReceiver };

class PointToPoint : public Schedule {
 public:
  std::vector<ThreadBlock> thread_blocks(Member member) const override {
    const Bytes local_chunk =
        group_.hosts() == 1 && choice().protocol == Protocol::kLl ? choice().chunk : kSlotSize;
    std::vector<ThreadBlock> result;
    for (std::uint32_t channel = 0; channel < channels(); ++channel) {
      for (const Role role : {Role::kSender, Role::kRelay, Role::kReceiver}) {
        result.push_back(
            {channel, kSlots, in_chunks(hops(member, channel, role), group_, choice().chunk, local_chunk)});
      }
    }
    return result;
  }

 protected:
  PointToPoint(const Group& group, const Choice& choice) : Schedule(choice), group_(group) {}

  const Group& group() const { return group_; }
  std::uint32_t channels() const { return choice().channels; }

 private:
  std::vector<SendTotal> payload_totals(Member member) const override {
    std::vector<SendTotal> result;
    for (std::uint32_t channel = 0; channel < channels(); ++channel) {
      for (const Role role : {Role::kSender, Role::kRelay}) {
        for (Generator<Hop> all = hops(member, channel, role); const Hop* hop = all.next();) {
          if (hop->to) result.push_back({*hop->to, channel, hop->data.length});
        }
      }
    }
    return result;
  }

  virtual Generator<Hop> hops(Member member, std::uint32_t channel, Role role) const = 0;

  const Group& group_;
};

class SendReceive final : public PointToPoint {
 public:
  SendReceive(Bytes size, const Group& group, const Choice& choice)
      : PointToPoint(group, choice), size_(size) {}

 private:
  Generator<Hop> hops(Member member, std::uint32_t channel, Role role) const override {
    if (role == Role::kRelay) co_return;
    const std::uint32_t members = group().size();
    const Member origin = role == Role::kSender ? member : (member + members - 1) % members;
    Hop hop{Piece{Bytes(), size_, origin, (origin + 1) % members}.part(channels(), channel)};
    if (role == Role::kSender) {
      hop.to = hop.data.target;
    } else {
      hop.from = origin;
    }
    co_yield hop;
  }

  Bytes size_;
};

// In each round every member sends to the one that is a number of hosts and local ranks ahead. With PXN, data
// for another host first goes to the GPU of its own host that has the target's local rank.
class AllToAll final : public PointToPoint {
 public:
  AllToAll(const Collective& collective, const Group& group, const Choice& choice, const Tuning& tuning)
      : PointToPoint(group, choice),
        collective_(collective),
        width_(group.is_even() ? group.widest() : 1),
        hosts_(group.size() / width_),
        pxn_(tuning.pxn && width_ > 1),
        is_ideal_(tuning.library.is_ideal()),
        reversed_(std::bit_ceil(choice.channels)) {
    for (std::size_t number = 1; number < reversed_.size(); ++number)
      reversed_[number] =
          static_cast<std::uint32_t>((reversed_[number / 2] + number % 2 * reversed_.size()) / 2);
  }

 private:
  struct Shift {
    std::uint32_t hosts = 0;
    std::uint32_t local_ranks = 0;
  };

  Member ahead(Member member, Shift shift) const {
    const std::uint32_t number = group().number_of(group().coords_of(member));
    const std::uint32_t host = (number / width_ + shift.hosts) % hosts_;
    return group().at(group().numbered(host * width_ + (number + shift.local_ranks) % width_));
  }
  Member behind(Member member, Shift shift) const {
    return ahead(member, {hosts_ - shift.hosts, width_ - shift.local_ranks});
  }

  Piece data(Member origin, Shift shift) const {
    const Member target = ahead(origin, shift);
    const Shares* shares = collective_.shares;
    const Bytes size = collective_.size;
    if (shares == nullptr)
      return {Bytes(), Piece{.length = size}.part(group().size(), target).length, origin, target};
    const Member owner = shares->returning ? origin : target;
    return {Bytes(), size.scaled(shares->bounds[owner + 1]) - size.scaled(shares->bounds[owner]), origin,
            target};
  }

  std::optional<Hop> direct_hop(Member member, Role role, Shift shift) const {
    if (role == Role::kSender) return Hop{data(member, shift), std::nullopt, ahead(member, shift)};
    if (role == Role::kRelay) return std::nullopt;
    return Hop{data(behind(member, shift), shift), behind(member, shift), std::nullopt};
  }

  // The relay takes all that comes from the host's own members, and sends all that leaves the host.
  std::optional<Hop> pxn_hop(Member member, Role role, Shift shift) const {
    const Shift in_host{0, shift.local_ranks};
    const Shift on_rail{shift.hosts, 0};
    if (role == Role::kSender) {
      if (shift.local_ranks == 0) return std::nullopt;
      return Hop{data(member, shift), std::nullopt, ahead(member, in_host)};
    }
    if (role == Role::kReceiver) {
      if (shift.hosts == 0) return std::nullopt;
      return Hop{data(behind(member, shift), shift), behind(member, on_rail), std::nullopt};
    }
    Hop hop{data(behind(member, in_host), shift)};
    if (shift.local_ranks != 0) hop.from = hop.data.origin;
    if (shift.hosts != 0) hop.to = hop.data.target;
    return hop;
  }

  // The channel of the first part of a round. In the ideal library the channels take the rounds in turn. NCCL
  // gives one channel all the rounds that go to 8 neighbouring GPUs of another host, and spreads such batches
  // by reversing the bits of their numbers, which leaves room for their further parts.
  std::uint32_t first_channel(std::uint32_t round) const {
    if (is_ideal_) return round % channels();
    std::uint32_t batch = round;
    if (width_ > 1 && group().hosts() > 1) {
      batch = width_ < kRoundsAtOnce
                  ? round / width_
                  : round / width_ * divide_up(width_, kRoundsAtOnce) + round % width_ / kRoundsAtOnce;
    }
    return reversed_[batch & (reversed_.size() - 1)];
  }

  // The triangular numbers, modulo a power of two, visit every offset once.
  Generator<Hop> hops(Member member, std::uint32_t channel, Role role) const override {
    if (role == Role::kRelay && !pxn_) co_return;
    const std::uint32_t span = std::bit_ceil(hosts_);
    std::uint32_t round = 0;
    for (std::uint32_t turn = 0, offset = 0; turn < span; offset = (offset + ++turn) & (span - 1)) {
      if (offset >= hosts_) continue;
      for (std::uint32_t local_ranks = 0; local_ranks < width_; ++local_ranks, ++round) {
        const std::uint32_t part = (channel + channels() - first_channel(round)) % channels();
        if (round == 0 || part >= choice().parts) continue;
        const Shift shift{offset, local_ranks};
        std::optional<Hop> hop = pxn_ ? pxn_hop(member, role, shift) : direct_hop(member, role, shift);
        if (!hop) continue;
        hop->data = hop->data.part(choice().parts, part);
        co_yield *hop;
      }
    }
  }

  Collective collective_;
  // Hosts with unequal numbers of members count as one for each member.
  std::uint32_t width_;
  std::uint32_t hosts_;
  bool pxn_;
  bool is_ideal_;
  std::vector<std::uint32_t> reversed_;  // the numbers of the channels, with their bits in reverse order
};

}  // namespace

std::unique_ptr<Schedule> make_all_to_all(const Collective& collective, const Group& group,
                                          const Choice& choice, const Tuning& tuning) {
  return std::make_unique<AllToAll>(collective, group, choice, tuning);
}

std::unique_ptr<Schedule> make_send_receive(Bytes size, const Group& group, const Choice& choice) {
  return std::make_unique<SendReceive>(size, group, choice);
}

}  // namespace weft::workload
