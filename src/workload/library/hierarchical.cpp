// All-reduce in three stages that overlap, pass by pass: a reduce-scatter in each host, an all-reduce among
// the equal seats of all hosts, and an all-gather in each host.
#include <memory>

#include "workload/library/ring_pass.h"

namespace weft::workload {
namespace {

class Hierarchical final : public Schedule {
 public:
  Hierarchical(Bytes size, const Group& group, const Tuning& tuning)
      : buffer_{.length = size},
        group_(group),
        lanes_(count_channels(size / group.widest(), 1, tuning)),
        slicing_(cut_for_overlap(share(0, 0).part(group.hosts(), 0).length)) {}

  std::vector<Strand> strands(Member member) const override {
    const Group::Seat seat = group_.seat_of(member);
    std::vector<Strand> result;
    for (std::uint32_t lane = 0; lane < lanes_; ++lane) {
      const std::uint32_t first = lane * kStages;
      result.push_back({first, kRingSlots, within(in_host(CollectiveKind::kReduceScatter, seat), lane)});
      result.push_back({first + 1, kRingSlots, across(on_rail(seat), seat.local, lane)});
      result.push_back({first + 2, kRingSlots, within(in_host(CollectiveKind::kAllGather, seat), lane)});
    }
    return result;
  }

  std::vector<Outflow> outflows(Member member) const override {
    const Group::Seat seat = group_.seat_of(member);
    const RingPass scatter = in_host(CollectiveKind::kReduceScatter, seat);
    const RingPass gather = in_host(CollectiveKind::kAllGather, seat);
    const RingPass rail = on_rail(seat);
    std::vector<Outflow> result;
    for (std::uint32_t lane = 0; lane < lanes_; ++lane) {
      const Bytes all = channel_total(buffer_.length, group_.widest(), lanes_, lane);
      const Piece own = share(seat.local, lane);
      const Bytes next = share(group_.seat_of(scatter.next).local, lane).length;
      const auto of_host = [&](std::uint32_t host) { return own.part(group_.hosts(), host).length; };
      const std::uint32_t first = lane * kStages;
      result.push_back({scatter.next, first, scatter.sent(all, own.length, next)});
      result.push_back({rail.next, first + 1,
                        rail.sent(own.length, of_host(seat.host), of_host(group_.seat_of(rail.next).host))});
      result.push_back({gather.next, first + 2, gather.sent(all, own.length, next)});
    }
    return result;
  }

 private:
  // Each stage of a lane has a strand and a channel, with the same number.
  static constexpr std::uint32_t kStages = 3;

  // With one pass the stages would not overlap, and with small chunks latency would rule.
  static Slicing cut_for_overlap(Bytes block) {
    constexpr std::int64_t kPassesWanted = 8;
    return {block, std::clamp(block / kPassesWanted, kSlotSize, kRingChunk)};
  }

  Piece share(std::uint32_t local, std::uint32_t lane) const {
    return buffer_.part(group_.widest(), local).part(lanes_, lane);
  }

  RingPass in_host(CollectiveKind kind, Group::Seat seat) const {
    const std::uint32_t width = group_.widest();
    return {kind, width, seat.local, group_.at({seat.host, (seat.local + width - 1) % width}),
            group_.at({seat.host, (seat.local + 1) % width})};
  }

  RingPass on_rail(Group::Seat seat) const {
    const std::uint32_t hosts = group_.hosts();
    return {CollectiveKind::kAllReduce, hosts, seat.host,
            group_.at({(seat.host + hosts - 1) % hosts, seat.local}),
            group_.at({(seat.host + 1) % hosts, seat.local})};
  }

  // For each pass of the middle stage, this goes round the host once for each host's block.
  Generator<Step> within(RingPass ring, std::uint32_t lane) const {
    const std::int64_t middle_steps = (2 * std::int64_t{group_.hosts()} - 1) * slicing_.slices;
    for (std::int64_t round = 0; round < slicing_.passes * group_.hosts(); ++round) {
      const std::int64_t pass = round / group_.hosts();
      for (std::uint32_t turn = ring.first_turn(); turn <= ring.last_turn(); ++turn) {
        const Piece block = share(ring.block_at(turn), lane).part(group_.hosts(), round % group_.hosts());
        for (std::int64_t slice = 0; slice < slicing_.slices; ++slice) {
          Step step = ring.step(turn, slicing_.cut(block, pass, slice));
          if (ring.kind == CollectiveKind::kAllGather)
            step.after = {lane * kStages + 1, (pass + 1) * middle_steps};
          co_yield step;
        }
      }
    }
  }

  Generator<Step> across(RingPass ring, std::uint32_t local, std::uint32_t lane) const {
    const std::int64_t first_steps = std::int64_t{group_.size()} * slicing_.slices;
    for (std::int64_t pass = 0; pass < slicing_.passes; ++pass) {
      for (std::uint32_t turn = 0; turn <= ring.last_turn(); ++turn) {
        const Piece block = share(local, lane).part(group_.hosts(), ring.block_at(turn));
        for (std::int64_t slice = 0; slice < slicing_.slices; ++slice) {
          Step step = ring.step(turn, slicing_.cut(block, pass, slice));
          step.after = {lane * kStages, (pass + 1) * first_steps};
          co_yield step;
        }
      }
    }
  }

  Piece buffer_;
  const Group& group_;
  std::uint32_t lanes_;
  Slicing slicing_;
};

}  // namespace

std::unique_ptr<Schedule> make_hierarchical(Bytes size, const Group& group, const Tuning& tuning) {
  return std::make_unique<Hierarchical>(size, group, tuning);
}

}  // namespace weft::workload
