// Posts the transfers and timers of one program's ranks on their host, as NCCL's proxy thread does for a GPU,
// and keeps the state of both ends of their peer channels.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>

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
  Bytes posted;
  std::optional<Time> first_sent;
  Time last_acknowledged;
};

struct ReceivingEnd {
  PeerChannelId peer_channel{};
  std::uint32_t waiting = 0;  // pieces of a collective that have arrived and are not yet used
  Time last_arrival;
};

// Tells apart the scripts that one program runs.
enum class RunId : std::uint32_t {};

class Proxy {
 public:
  struct Timer {
    RunId run{};
    OperationId operation{};
  };

  // The program must call this whenever the host calls it.
  void attach(Host& host) { host_ = &host; }
  Time now() const { return host_->now(); }

  // The ends are made on first use, and never move.
  SendingEnd& sending(PeerChannelId peer_channel) {
    return sending_.try_emplace(peer_channel, SendingEnd{peer_channel}).first->second;
  }
  ReceivingEnd& receiving(PeerChannelId peer_channel) {
    return receiving_.try_emplace(peer_channel, ReceivingEnd{peer_channel}).first->second;
  }
  const std::unordered_map<PeerChannelId, SendingEnd>& sending_ends() const { return sending_; }
  const std::unordered_map<PeerChannelId, ReceivingEnd>& receiving_ends() const { return receiving_; }

  void send(SendingEnd& end, Bytes size, Signal signal) {
    if (!end.first_sent) end.first_sent = now();
    ++end.unacknowledged;
    end.posted += size;
    host_->send(data_connection(end.peer_channel), size, signal.tag());
  }

  void clear_to_send(PeerChannelId peer_channel, std::uint32_t message = 0) {
    host_->send(return_connection(peer_channel), Bytes(), Signal{Signal::Kind::kClearToSend, message}.tag());
  }

  void set_timer(Time delay, Timer timer) {
    while (!timers_.try_emplace(++last_timer_, timer).second) {
    }
    host_->wake_at(now() + delay, last_timer_);
  }
  Timer take_timer(Tag tag) { return timers_.extract(tag).mapped(); }

 private:
  Host* host_ = nullptr;
  std::unordered_map<PeerChannelId, SendingEnd> sending_;
  std::unordered_map<PeerChannelId, ReceivingEnd> receiving_;
  std::unordered_map<Tag, Timer> timers_;
  Tag last_timer_ = 0;
};

}  // namespace weft::workload
