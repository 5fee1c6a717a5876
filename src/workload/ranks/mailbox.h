// One rank's sends and receives, with MPI's matching rules and its eager and rendezvous protocols.
//
// A sender announces its message with an envelope, which the receiver matches with the oldest receive that
// fits. The receiver then clears the message to be sent, chunk by chunk, as it has buffers free.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "core/containers/ring.h"
#include "workload/ranks/matching.h"
#include "workload/ranks/proxy.h"

namespace weft::workload {

class Mailbox {
 public:
  struct Event {
    enum class Kind : std::uint8_t { kMoves, kWaitsForPeer, kEnds };
    OperationId operation{};
    Kind kind{};
  };

  Mailbox(const Layout& layout, Rank rank, Proxy& proxy) : layout_(layout), proxy_(proxy), rank_(rank) {}

  void send(OperationId operation, const Send& send);
  void receive(OperationId operation, Receive receive);
  void on_signal(PeerChannelId peer_channel, Signal signal);
  void on_acknowledged(PeerChannelId peer_channel);

  std::optional<Event> poll_event();

 private:
  struct Announcement {
    Rank from{};
    std::uint64_t tag = 0;
    Bytes size;
    std::uint32_t message = 0;
    bool has_data = false;  // the data came with the envelope
    bool awaits_receive = false;
    PeerChannelId peer_channel{};
  };
  struct Outgoing {
    OperationId operation{};
    Bytes left;
    bool cleared = false;
    bool is_sent = false;  // an eager message, which only awaits word of its receive
  };
  struct Incoming {
    OperationId operation{};
    std::uint32_t message = 0;
    std::int64_t to_clear = 0;
    std::int64_t to_arrive = 0;
  };
  struct Outbox {
    std::uint32_t messages = 0;
    std::map<std::uint32_t, Outgoing> announced;
    Ring<std::optional<OperationId>> ends;  // for each transfer under way, the send that ends with it
  };
  struct Inbox {
    std::uint32_t messages = 0;
    std::uint32_t cleared = 0;  // chunks that have yet to arrive
    Ring<Incoming> matched;
  };

  Bytes chunk_of(PeerChannelId peer_channel) const;
  void end_send(OperationId operation, Event::Kind otherwise);
  void match_or_queue(const Announcement& arrived);
  void match(OperationId operation, const Announcement& arrived);
  void clear_chunks(PeerChannelId peer_channel, Inbox& inbox);
  void send_chunk(PeerChannelId peer_channel, std::uint32_t message);

  const Layout& layout_;
  Proxy& proxy_;
  Rank rank_;
  Matching<Announcement> matching_;
  std::map<PeerChannelId, Outbox> outboxes_;
  std::map<PeerChannelId, Inbox> inboxes_;
  std::set<OperationId>
      twice_awaited_;  // sends that lack both their acknowledgement and word of their receive
  Ring<Event> events_;
};

}  // namespace weft::workload
