// Posts the transfers and timers of one program's ranks on their host, as NCCL's proxy thread does for a GPU,
// and keeps the state of both ends of their peer channels.
//
// The ideal library posts everything at once, and leaves traffic between the GPUs of a domain to the host.
// Under NCCL a post waits its turn at the proxy, and traffic in a domain is the GPUs' own stores, timed here.
#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "workload/program/job.h"
#include "workload/ranks/layout.h"
#include "workload/ranks/signal.h"

namespace weft::workload {

// A peer channel has two connections: one for its data, and then one back for clear-to-send.
constexpr JobConnection data_connection(PeerChannelId peer_channel) {
  return JobConnection{index_of(peer_channel) * 2};
}
constexpr JobConnection return_connection(PeerChannelId peer_channel) {
  return JobConnection{index_of(peer_channel) * 2 + 1};
}
constexpr PeerChannelId peer_channel_of(JobConnection connection) {
  return PeerChannelId{index_of(connection) / 2};
}

struct SendingEnd {
  PeerChannelId peer_channel{};
  std::uint32_t credits = 0;  // clear-to-sends of a collective that are not yet used
  std::uint32_t unacknowledged = 0;
  std::uint32_t thread_block = 0;  // the latest to use it
  Bytes posted;
  Time first_sent = Time::never();
  Time last_acknowledged;
};

struct ReceivingEnd {
  PeerChannelId peer_channel{};
  std::uint32_t waiting = 0;       // pieces of a collective that have arrived and are not yet used
  std::uint32_t thread_block = 0;  // the latest to use it
  Time last_arrival = Time::never();
};

// Tells apart the scripts that one program runs.
enum class RunId : std::uint32_t {};

class Proxy {
 public:
  struct Transfer {
    JobConnection connection{};
    Bytes size;
    Signal signal;
  };

  // What a timer marks: the end of a computation or a launch, or of a thread block's step; the moment for a
  // transfer to reach the NIC; or that of one inside a domain to reach its GPU.
  struct OperationTimer {
    RunId run{};
    OperationId operation{};
  };
  struct StepEnd {
    RunId run{};
    GroupId group{};
    std::uint32_t thread_block = 0;
  };
  struct Post {
    Transfer transfer;
  };
  struct Arrival {
    Transfer transfer;
  };
  using Timer = std::variant<OperationTimer, StepEnd, Post, Arrival>;

  // When the first and the last byte of a piece can have left.
  struct Passage {
    Time first;
    Time last;
  };

  explicit Proxy(const Layout& layout) : layout_(layout) {}

  // The program must call this whenever the host calls it.
  void attach(Host& host) {
    host_ = &host;
    now_ = host.now();
  }
  Time now() const { return now_; }

  // Ranks get positions from 0, in the order in which they are first added.
  void add_rank(Rank rank);
  std::uint32_t position_of(Rank rank) const {
    for (std::size_t probe = index_of(rank);; ++probe) {
      const std::uint32_t position = positions_[probe & (positions_.size() - 1)];
      if (position == kNoPosition || gpus_[position].rank == rank) return position;
    }
  }

  // The ends of ranks that have been added. They never move.
  SendingEnd& sending(PeerChannelId peer_channel) {
    Gpu& gpu = gpu_of(layout_.peer_channel(peer_channel).key.from);
    return gpu.sending[index_of(peer_channel) - index_of(gpu.first_sending)];
  }
  ReceivingEnd& receiving(PeerChannelId peer_channel) {
    const PeerChannel& channel = layout_.peer_channel(peer_channel);
    ReceivingEnd& end = gpu_of(channel.key.to).receiving[channel.receiver_slot];
    end.peer_channel = peer_channel;
    return end;
  }
  bool has_rank(Rank rank) const { return position_of(rank) != kNoPosition; }
  const SendingEnd& sending(PeerChannelId peer_channel) const {
    const Gpu& gpu = gpus_[position_of(layout_.peer_channel(peer_channel).key.from)];
    return gpu.sending[index_of(peer_channel) - index_of(gpu.first_sending)];
  }
  const ReceivingEnd& receiving(PeerChannelId peer_channel) const {
    const PeerChannel& channel = layout_.peer_channel(peer_channel);
    return gpus_[position_of(channel.key.to)].receiving[channel.receiver_slot];
  }
  // Those that have sent something, or received something.
  std::vector<SendingEnd> sending_ends() const;
  std::vector<ReceivingEnd> receiving_ends() const;

  void send(SendingEnd& end, Bytes size, Signal signal);
  void clear_to_send(PeerChannelId peer_channel, std::uint32_t message = 0);
  void post(const Transfer& transfer) {
    host_->send(transfer.connection, transfer.size, transfer.signal.tag());
  }

  // A thread block sends inside its domain in two calls. The piece arrives one latency after `visible`.
  Passage occupy_links(PeerChannelId peer_channel, Bytes size, double share_of_links);
  void store(SendingEnd& end, Bytes size, Signal signal, Time visible);

  // `what` is one of the kinds of Timer.
  void set_timer(Time delay, const auto& what) { host_->wake_at(now() + delay, tag_for(what)); }
  void write_checkpoint(Rank rank, OperationTimer when_written) {
    host_->write_checkpoint(layout_.gpu_of(rank), tag_for(when_written));
  }
  const Timer& timer(Tag tag) const { return timers_[tag]; }
  // It lasts until the next timer is set.
  const Timer& take_timer(Tag tag) {
    free_tags_.push_back(tag);
    return timers_[tag];
  }

 private:
  struct Gpu {
    Rank rank{};
    PeerChannelId first_sending{};
    std::vector<SendingEnd> sending;
    std::vector<ReceivingEnd> receiving;
    // When each will have done what it has been given.
    Time proxy_free;
    Time exit_free;
    Time entry_free;
  };

  static constexpr std::uint32_t kNoPosition = ~0U;

  Gpu& gpu_of(Rank rank) { return gpus_[position_of(rank)]; }
  Tag tag_for(const auto& timer) {
    if (free_tags_.empty()) add_tag();
    const Tag tag = free_tags_.back();
    free_tags_.pop_back();
    timers_[tag] = timer;
    return tag;
  }
  void add_tag();
  void count_sent(SendingEnd& end, Bytes size) const;
  void post_by_proxy(Rank rank, const Transfer& transfer);

  const Layout& layout_;
  Host* host_ = nullptr;
  Time now_;
  std::vector<Gpu> gpus_;
  std::vector<std::uint32_t> positions_{kNoPosition};  // a hash table by rank, at most half full
  std::vector<Timer> timers_;                          // by tag
  std::vector<Tag> free_tags_;
};

}  // namespace weft::workload
