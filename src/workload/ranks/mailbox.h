// One rank's sends and receives.
//
// A sender announces its message with an envelope, which the receiver matches with the oldest receive that
// fits. The receiver then clears the message to be sent, chunk by chunk, as it has buffers free.
#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <vector>

#include "core/containers/ring.h"
#include "workload/ranks/outlet.h"

namespace weft::workload {

class Mailbox {
 public:
  struct News {
    OperationId operation{};
    bool ended = false;  // or else it has met its other side
  };

  Mailbox(const Layout& layout, Rank rank, Outlet& outlet) : layout_(layout), outlet_(outlet), rank_(rank) {}

  void send(OperationId operation, const Send& send);
  void receive(OperationId operation, const Receive& receive);
  void on_signal(PipeId pipe, Signal signal);
  void on_acknowledged(PipeId pipe);

  std::optional<News> poll_news();

 private:
  struct Offer {
    Rank from{};
    Envelope envelope;
    std::uint32_t message = 0;
    bool is_here = false;  // its data came with it
  };
  struct Posted {
    OperationId operation{};
    Receive receive;
  };
  struct Outgoing {
    OperationId operation{};
    Bytes left;
    bool cleared = false;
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

  Bytes chunk_of(PipeId pipe) const;
  void offer(const Offer& arrived);
  void match(OperationId operation, const Offer& offered);
  void clear_chunks(PipeId pipe, Inbox& inbox);
  void send_chunk(PipeId pipe, std::uint32_t message);

  const Layout& layout_;
  Outlet& outlet_;
  Rank rank_;
  std::list<Posted> posted_;
  std::list<Offer> unexpected_;
  std::map<PipeId, Outbox> outboxes_;
  std::map<PipeId, Inbox> inboxes_;
  Ring<News> news_;
};

// Whether the receive would take a message with this sender and tag.
inline bool accepts(const Receive& receive, Rank from, std::uint64_t tag) {
  return receive.from.value_or(from) == from && receive.tag.value_or(tag) == tag;
}

}  // namespace weft::workload
