// All-reduce, all-gather, reduce-scatter, broadcast and reduce, on one ring for each channel.
#include <memory>

#include "workload/library/ring_pass.h"

namespace weft::workload {
namespace {

constexpr Member kRoot = 0;

// A channel's ring. It enters a host at one local rank, visits the others in order and leaves at another. It
// enters the next host at the local rank at which it left, so that it stays on a rail.
class RingOrder {
 public:
  RingOrder(const Group& group, std::uint32_t channel) : group_(group), channel_(channel) {}

  Member at(std::uint32_t position) const {
    const auto [host, place] = group_.numbered(position % group_.size());
    const auto [entry, exit] = entry_and_exit(host);
    if (place == 0) return group_.at({host, entry});
    if (place + 1 == group_.width(host)) return group_.at({host, exit});
    std::uint32_t local = place - 1;
    if (local >= std::min(entry, exit)) ++local;
    if (local >= std::max(entry, exit)) ++local;
    return group_.at({host, local});
  }

  std::uint32_t position_of(Member member) const {
    const auto [host, local] = group_.coords_of(member);
    const auto [entry, exit] = entry_and_exit(host);
    if (local == entry) return group_.number_of({host, 0});
    if (local == exit) return group_.number_of({host, group_.width(host) - 1});
    return group_.number_of({host, local + 1 - (local > entry ? 1 : 0) - (local > exit ? 1 : 0)});
  }

 private:
  // Two rails take turns, and an odd number of hosts needs a third to close the ring.
  std::uint32_t rail_after(std::uint32_t host) const {
    return channel_ + (host + 1 == group_.hosts() && host % 2 == 0 ? 2 : host % 2);
  }

  std::pair<std::uint32_t, std::uint32_t> entry_and_exit(std::uint32_t host) const {
    const std::uint32_t width = group_.width(host);
    const std::uint32_t entry =
        group_.local_in_turn(host, rail_after((host == 0 ? group_.hosts() : host) - 1));
    const std::uint32_t exit = group_.local_in_turn(host, rail_after(host));
    return {entry, exit == entry ? (entry + 1) % width : exit};
  }

  const Group& group_;
  std::uint32_t channel_;
};

class Rings final : public Schedule {
 public:
  Rings(const Collective& collective, const Group& group, const Choice& choice)
      : Schedule(choice),
        collective_(collective),
        buffer_{.length = collective.size},
        group_(group),
        channels_(choice.channels) {}

  std::vector<ThreadBlock> thread_blocks(Member member) const override {
    std::vector<ThreadBlock> result;
    result.reserve(channels_);
    const std::uint32_t slots = choice().protocol == Protocol::kSimple ? kRingSlots : kSlots;
    for (std::uint32_t channel = 0; channel < channels_; ++channel) {
      const RingPass ring = pass_of(member, channel);
      result.push_back(is_chain(collective_.kind) ? ThreadBlock{channel, kSlots, relay(ring, member, channel)}
                                                  : ThreadBlock{channel, slots, circulate(ring, channel)});
    }
    return result;
  }

  // The turns in which a member sends, over all passes.
  std::int64_t turns() const { return collective_.most_turns > 0 ? collective_.most_turns : all_turns(); }

 private:
  std::int64_t all_turns() const { return slicing_of(0).passes * pass_of(0, 0).sending_turns(); }

  std::vector<SendTotal> payload_totals(Member member) const override {
    std::vector<SendTotal> result;
    for (std::uint32_t channel = 0; channel < channels_; ++channel) {
      const RingPass ring = pass_of(member, channel);
      if (!is_chain(collective_.kind)) {
        const Bytes all = channel_total(buffer_.length, group_.size(), channels_, channel);
        const Bytes sent = ring.sent(all, block(member, channel).length, block(ring.next, channel).length);
        // The turns of a ring that stops early differ by a few bytes at most.
        result.push_back(
            {ring.next, channel, collective_.most_turns > 0 ? sent / all_turns() * turns() : sent});
      } else if (!is_last_of_chain(ring, member)) {
        result.push_back({ring.next, channel, buffer_.part(channels_, channel).length});
      }
    }
    return result;
  }

  bool is_last_of_chain(const RingPass& ring, Member member) const {
    return (collective_.kind == CollectiveKind::kBroadcast ? ring.next : member) == kRoot;
  }

  Slicing slicing_of(std::uint32_t channel) const {
    return {block(0, channel).length, choice().chunk, choice().protocol};
  }

  Piece block(Member owner, std::uint32_t channel) const {
    return buffer_.part(group_.size(), owner).part(channels_, channel);
  }

  RingPass pass_of(Member member, std::uint32_t channel) const {
    const RingOrder order(group_, channel);
    const std::uint32_t position = order.position_of(member);
    return {collective_.kind, group_.size(), position, order.at(position + group_.size() - 1),
            order.at(position + 1)};
  }

  Generator<Step> circulate(RingPass ring, std::uint32_t channel) const {
    const RingOrder order(group_, channel);
    const Slicing slicing = slicing_of(channel);
    std::int64_t turns_left =
        collective_.most_turns > 0 ? collective_.most_turns : slicing.passes * ring.sending_turns();
    for (std::int64_t pass = 0; turns_left > 0; ++pass, turns_left -= ring.sending_turns()) {
      if (turns_left < ring.sending_turns())
        ring.turns_left_out = ring.sending_turns() - static_cast<std::uint32_t>(turns_left);
      for (std::uint32_t turn = ring.first_turn(); turn <= ring.last_turn(); ++turn) {
        const Piece whole = block(order.at(ring.block_at(turn)), channel);
        for (std::int64_t slice = 0; slice < slicing.slices; ++slice) {
          co_yield ring.step(turn, slicing.cut(whole, pass, slice));
        }
      }
    }
  }

  Generator<Step> relay(RingPass ring, Member member, std::uint32_t channel) const {
    Step step{.reduces = collective_.kind == CollectiveKind::kReduce};
    if ((step.reduces ? ring.previous : member) != kRoot) step.from.add(ring.previous);
    if (!is_last_of_chain(ring, member)) step.to.add(ring.next);
    const Piece share = buffer_.part(channels_, channel);
    const std::int64_t chunks = pieces_in(share.length, choice().chunk);
    for (std::int64_t chunk = 0; chunk < chunks; ++chunk) {
      step.piece = share.part(chunks, chunk);
      co_yield step;
    }
  }

  Collective collective_;
  Piece buffer_;
  const Group& group_;
  std::uint32_t channels_;
};

}  // namespace

std::unique_ptr<Schedule> make_ring(const Collective& collective, const Group& group, const Choice& choice) {
  return std::make_unique<Rings>(collective, group, choice);
}

std::int64_t count_ring_turns(const Collective& collective, const Group& group, const Choice& choice) {
  return Rings(collective, group, choice).turns();
}

}  // namespace weft::workload
