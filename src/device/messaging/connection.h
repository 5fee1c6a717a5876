// All that an endpoint has with one peer: a QP, the rings and their credits, and the transfers under way.
// It is used with the device locked. Once it has failed it stays so, and holds next to no memory.
#pragma once

#include <deque>
#include <functional>
#include <map>

#include "device/messaging/operations.h"
#include "device/net/nic.h"

namespace weft::messaging {

class Connection;

// What the connections of an endpoint share.
struct Station {
  void complete(Completion completion) const {
    completion.frees_buffer = completion.operation.shared_buffer.use_count() == 1;
    completion.operation.shared_buffer.reset();
    completed(completion);
  }

  net::Nic* nic = nullptr;
  Name name;
  std::function<void(const Completion&)> completed;
  // A QP's listener may not call into the device, so what it hears waits here for the end of the step.
  std::vector<std::pair<Connection*, net::Completion>> events;
  Statistics statistics;
};

class Connection {
 public:
  Connection(Station& station, const Name& peer);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { release(); }

  const Name& peer() const { return peer_; }
  bool failed() const { return failure_.has_value(); }
  bool is_connected() const { return peer_ring_.has_value(); }
  bool is_sending() const { return !queued_.empty() || !written_.empty(); }

  void handle_greeting(const Greeting& greeting, Ev arrived_on);
  // Gives a message that has arrived, which is valid until the next step. Its credit is the caller's to
  // return.
  std::optional<Message> handle(const net::Completion& event);
  // Calls the peer until it answers, and then checks now and then that it lives, if anything waits for it.
  // Returns when to do so again.
  Time keep_up(Time now, bool is_awaited);

  // False if too many sends wait for credits.
  bool send(Send send);
  // Completes `operation` once the message is in `buffer`.
  void take(const Message& message, Operation operation, wire::ByteBuffer buffer);
  void return_credit();
  // For a connection that has failed.
  void refuse(Operation operation);

  void say_goodbye();
  void fail(Outcome cause, int send_error = 0);

 private:
  // A write with an immediate that has not been acknowledged.
  struct Written {
    Notice::Kind kind{};
    std::optional<Operation> eager;
    std::uint32_t offer = 0;  // whose data it carries
  };
  struct Queued {
    std::vector<std::uint8_t> bytes;
    std::optional<Operation> eager;
  };
  struct Offered {
    Send send;
    std::array<std::uint8_t, kGrantSize> mailbox{};
    net::Key key{};  // of the mailbox, and once it is granted of the bytes
    bool granted = false;
  };
  struct Granted {
    Completion completion;
    net::Key key{};
  };

  void greet(Greeting::Kind kind, Ev ev);
  void greet_on_each_plane(Greeting::Kind kind);
  void write(net::WriteRequest request, Notice notice, Written written);
  void write_queued();
  void write_due_credits();
  void write_credits();
  void handle_acknowledgement();
  std::optional<Message> handle_message(std::uint32_t length);
  void handle_credits(std::uint32_t credits);
  void handle_grant(std::uint32_t id);
  void handle_data(std::uint32_t id);
  std::uint32_t unused_id(const auto& transfers);
  void release();

  Station& station_;
  Name peer_;
  net::Remote remote_;
  net::Domain domain_;
  net::QueuePair* qp_ = nullptr;
  Psn first_psn_;
  Time opened_;
  Time next_check_;
  std::optional<Outcome> failure_;
  int send_error_ = 0;

  std::optional<net::Key> peer_ring_;
  std::uint32_t credits_ = kRingSlots;
  std::uint32_t messages_sent_ = 0;
  std::uint32_t acknowledged_ = 0;
  std::deque<Queued> queued_;
  std::deque<Written> written_;
  std::map<std::uint32_t, Offered> offered_;
  std::uint32_t last_id_ = 0;

  std::unique_ptr<std::array<std::uint8_t, kRingSlots * kSlotSize>> ring_;
  net::Key ring_key_{};
  std::uint32_t peer_credits_ = kRingSlots;
  std::uint32_t owed_credits_ = 0;
  std::uint32_t credit_writes_ = 0;  // that have not been acknowledged
  std::uint32_t messages_received_ = 0;
  std::uint32_t immediates_ = 0;
  std::map<std::uint32_t, Granted> granted_;
};

}  // namespace weft::messaging
