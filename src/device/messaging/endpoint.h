// Reliable messages, tagged or not, to any other endpoint whose name is known. Those of one sender are
// matched in the order of sending. The device does the work, so transfers go on while the application
// computes.
#pragma once

#include <list>
#include <map>

#include "device/messaging/connection.h"
#include "device/net/device.h"

namespace weft::messaging {

inline constexpr std::size_t kMostPeers = 8192;
inline constexpr std::size_t kMostPostedReceives = 1 << 20;
// Of messages that no receive has matched. Beyond this each keeps its credit, so their senders come to a
// stop.
inline constexpr Bytes kUsualBacklog = Bytes::mib(256);

class Endpoint final : net::Service {
 public:
  // `completed` is called with the device locked, in any thread.
  Endpoint(net::Device& device, std::uint64_t token, std::function<void(const Completion&)> completed,
           Bytes backlog = kUsualBacklog);
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;
  ~Endpoint() override { close(); }

  const Name& name() const { return station_.name; }

  // These two return false if the caller has to try again later.
  bool send(const Name& to, Send send);
  bool receive(Receive receive);
  // Completes at once, with the label of the message that `wanted` would get. A claim keeps the message for
  // receive_claimed() with the same context, and an operation that discards takes it.
  void peek(Receive wanted, bool claims);
  // False if that context has claimed nothing.
  bool receive_claimed(Receive receive);
  void cancel(void* context);

  // Waits up to the peer timeout for what has been sent to arrive. Operations that are left never complete.
  Statistics close();

 private:
  struct Unexpected {
    Connection* from = nullptr;
    Message message;
    std::vector<std::uint8_t> payload;
    bool keeps_credit = false;
  };
  using Backlog = std::list<Unexpected>;

  bool handle_datagram(const net::Arrival& arrival) override;
  void serve(Time now) override;
  Time next_deadline() const override { return next_check_; }

  Connection* connection_to(const Name& peer);
  void deliver(Connection& from, const Message& message);
  Backlog::iterator find_unexpected(const Receive& receive, Backlog::iterator from);
  bool give(std::list<Receive>::iterator receive, Connection& from, const Message& message);
  void forget(const Unexpected& taken);
  void refuse_receives_from(Connection& failed);

  net::Device& device_;
  Station station_;
  std::map<Name, Connection> connections_;
  std::vector<std::pair<Connection*, Greeting>> goodbyes_;
  std::list<Receive> posted_;
  Backlog unexpected_;
  std::multimap<void*, Unexpected> claimed_;
  Bytes room_;  // for more unexpected messages
  Time next_check_ = Time::never();
  bool closed_ = false;
};

}  // namespace weft::messaging
