// All-reduce up and down two binary trees of hosts, of which each takes half the channels. A host's members
// form a chain, whose head talks to the other hosts.
#include <bit>
#include <memory>

#include "workload/library/algorithms.h"

namespace weft::workload {
namespace {

struct TreeLinks {
  std::optional<std::uint32_t> parent;
  Peers children;
};

// Host 0 is the root, with one child. The height of any other is the position of its lowest set bit.
TreeLinks first_tree(std::uint32_t hosts, std::uint32_t host) {
  TreeLinks links;
  if (host == 0) {
    if (hosts > 1) links.children.add(std::bit_floor(hosts - 1));
    return links;
  }
  const std::uint32_t bit = 1U << std::countr_zero(host);
  const std::uint32_t above = (host ^ bit) | bit << 1;
  links.parent = above < hosts ? above : host ^ bit;
  if (bit > 1) links.children.add(host - bit / 2);
  if (bit > 1 && host + 1 < hosts)
    links.children.add(host + std::bit_floor(std::min(bit / 2, hosts - 1 - host)));
  return links;
}

// The first tree, mirrored or else shifted by one, so that its leaves are the inner nodes of this one.
TreeLinks second_tree(std::uint32_t hosts, std::uint32_t host) {
  const auto moved = [&](std::uint32_t node, std::uint32_t shift) {
    return hosts % 2 == 0 ? hosts - 1 - node : (node + shift) % hosts;
  };
  const TreeLinks first = first_tree(hosts, moved(host, hosts - 1));
  TreeLinks links;
  if (first.parent) links.parent = moved(*first.parent, 1);
  for (const std::uint32_t child : first.children.all()) links.children.add(moved(child, 1));
  return links;
}

class DoubleTree final : public Schedule {
 public:
  DoubleTree(Bytes size, const Group& group, const Tuning& tuning)
      : buffer_{.length = size}, group_(group), channels_(count_channels(size, nics_in_use(group), tuning)) {}

  std::vector<ThreadBlock> thread_blocks(Member member) const override {
    std::vector<ThreadBlock> result;
    for (std::uint32_t channel = 0; channel < channels_; ++channel) {
      const auto [parent, children] = links_of(member, channel);
      const Step up{.from = children, .to = Peers(parent), .reduces = true};
      const Step down{.from = Peers(parent), .to = children, .after = {2 * channel, parent ? 0 : 1}};
      result.push_back({channel, kSlots, repeat(up, channel)});
      result.push_back({channel, kSlots, repeat(down, channel)});
    }
    return result;
  }

  std::vector<SendTotal> send_totals(Member member) const override {
    std::vector<SendTotal> result;
    for (std::uint32_t channel = 0; channel < channels_; ++channel) {
      const auto [parent, children] = links_of(member, channel);
      const Bytes share = buffer_.part(channels_, channel).length;
      if (parent) result.push_back({*parent, channel, share});
      for (const Member child : children.all()) result.push_back({child, channel, share});
    }
    return result;
  }

 private:
  // Neighbouring channels take the two trees on one NIC, which evens out what it sends.
  TreeLinks links_of(Member member, std::uint32_t channel) const {
    const auto in_chain = [&](std::uint32_t host, std::uint32_t place) {
      const std::uint32_t head = channels_ > group_.widest() ? channel / 2 : channel;
      return group_.at({host, (head + place) % group_.width(host)});
    };
    const auto [host, local] = group_.coords_of(member);
    const std::uint32_t width = group_.width(host);
    const std::uint32_t place = (local + width - group_.coords_of(in_chain(host, 0)).local) % width;
    TreeLinks links;
    if (place + 1 < width) links.children.add(in_chain(host, place + 1));
    if (place > 0) {
      links.parent = in_chain(host, place - 1);
      return links;
    }
    const TreeLinks hosts =
        channel % 2 == 0 ? first_tree(group_.hosts(), host) : second_tree(group_.hosts(), host);
    if (hosts.parent) links.parent = in_chain(*hosts.parent, 0);
    for (const std::uint32_t child : hosts.children.all()) links.children.add(in_chain(child, 0));
    return links;
  }

  // The step for each chunk. If it waits for another thread block, it waits there for the same chunk.
  Generator<Step> repeat(Step step, std::uint32_t channel) const {
    // Chunks shrink until there are enough to keep every level busy.
    constexpr std::int64_t kChunksPerLevel = 4;
    const auto depth = static_cast<std::int64_t>(std::bit_width(group_.hosts())) + group_.widest() - 1;
    const Piece share = buffer_.part(channels_, channel);
    const Bytes most = std::clamp(share.length / (depth * kChunksPerLevel), kSmallestShare, kSlotSize);
    const std::int64_t chunks = pieces_in(share.length, most);
    for (std::int64_t chunk = 0; chunk < chunks; ++chunk) {
      step.piece = share.part(chunks, chunk);
      if (step.after.steps > 0) step.after.steps = chunk + 1;
      co_yield step;
    }
  }

  Piece buffer_;
  const Group& group_;
  std::uint32_t channels_;
};

}  // namespace

std::unique_ptr<Schedule> make_double_tree(Bytes size, const Group& group, const Tuning& tuning) {
  return std::make_unique<DoubleTree>(size, group, tuning);
}

}  // namespace weft::workload
