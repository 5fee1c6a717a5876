#include "workload/ranks/proxy.h"

#include <algorithm>
#include <bit>

namespace weft::workload {

void Proxy::add_rank(Rank rank) {
  if (position_of(rank) != kNoPosition) return;
  Gpu& gpu = gpus_.emplace_back(Gpu{rank, layout_.first_from(rank)});
  gpu.sending.resize(layout_.count_from(rank));
  for (std::uint32_t index = 0; index < gpu.sending.size(); ++index)
    gpu.sending[index].peer_channel = PeerChannelId{index_of(gpu.first_sending) + index};
  gpu.receiving.resize(layout_.count_to(rank));

  const bool is_full = gpus_.size() * 2 > positions_.size();
  if (is_full) positions_.assign(std::bit_ceil(gpus_.size() * 2), kNoPosition);
  for (std::size_t position = is_full ? 0 : gpus_.size() - 1; position < gpus_.size(); ++position) {
    std::size_t probe = index_of(gpus_[position].rank);
    while (positions_[probe % positions_.size()] != kNoPosition) ++probe;
    positions_[probe % positions_.size()] = static_cast<std::uint32_t>(position);
  }
}

std::vector<SendingEnd> Proxy::sending_ends() const {
  std::vector<SendingEnd> used;
  for (const Gpu& gpu : gpus_) {
    std::ranges::copy_if(gpu.sending, std::back_inserter(used),
                         [](const SendingEnd& end) { return end.first_sent != Time::never(); });
  }
  return used;
}

std::vector<ReceivingEnd> Proxy::receiving_ends() const {
  std::vector<ReceivingEnd> used;
  for (const Gpu& gpu : gpus_) {
    std::ranges::copy_if(gpu.receiving, std::back_inserter(used),
                         [](const ReceivingEnd& end) { return end.last_arrival != Time::never(); });
  }
  return used;
}

void Proxy::count_sent(SendingEnd& end, Bytes size) const {
  end.first_sent = std::min(end.first_sent, now());
  ++end.unacknowledged;
  end.posted += size;
}

void Proxy::send(SendingEnd& end, Bytes size, Signal signal) {
  count_sent(end, size);
  const Transfer transfer{data_connection(end.peer_channel), size, signal};
  if (layout_.tuning().library.is_ideal()) return post(transfer);
  if (!layout_.peer_channel(end.peer_channel).scale_up)
    return post_by_proxy(layout_.peer_channel(end.peer_channel).key.from, transfer);
  const Time left = occupy_links(end.peer_channel, size, 1).last;
  set_timer(left + layout_.cluster().scale_up_latency - now(), Arrival{transfer});
}

void Proxy::store(SendingEnd& end, Bytes size, Signal signal, Time visible) {
  count_sent(end, size);
  set_timer(visible + layout_.cluster().scale_up_latency - now(),
            Arrival{{data_connection(end.peer_channel), size, signal}});
}

void Proxy::clear_to_send(PeerChannelId peer_channel, std::uint32_t message) {
  const Transfer transfer{return_connection(peer_channel), Bytes(), {Signal::Kind::kClearToSend, message}};
  if (layout_.tuning().library.is_ideal()) return post(transfer);
  const PeerChannel& channel = layout_.peer_channel(peer_channel);
  if (!channel.scale_up) return post_by_proxy(channel.key.to, transfer);
  set_timer(layout_.cluster().scale_up_latency, Arrival{transfer});
}

// The latency of both NICs and their hosts is spent before the post. It is the same for every transfer, so
// where on the way it is spent changes no arrival.
void Proxy::post_by_proxy(Rank rank, const Transfer& transfer) {
  const Costs& costs = layout_.tuning().library.costs;
  Time& free = gpu_of(rank).proxy_free;
  free = std::max(free, now()) + costs.post_time;
  set_timer(free + costs.nic_latency - now(), Post{transfer});
}

// Each direction of a GPU's link serves pieces in turn. They are small, so this shares it as evenly as
// interleaving them would, and the time is known at once.
Proxy::Passage Proxy::occupy_links(PeerChannelId peer_channel, Bytes size, double share_of_links) {
  const double efficiency = layout_.tuning().library.costs.scale_up_efficiency * share_of_links;
  const Time length = size == Bytes()
                          ? Time()
                          : layout_.cluster().scale_up_rate.scaled(efficiency).time_for(size) + Time::ps(1);
  const PeerChannelKey& key = layout_.peer_channel(peer_channel).key;
  Time first = now();
  for (Time* free : {&gpu_of(key.from).exit_free, &gpu_of(key.to).entry_free}) {
    first = std::max(first, *free);
    *free = std::max(*free, now()) + length;
  }
  return {first, first + length};
}

void Proxy::add_tag() {
  free_tags_.push_back(static_cast<Tag>(timers_.size()));
  timers_.emplace_back();
}

}  // namespace weft::workload
