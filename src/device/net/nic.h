// A software MRC NIC, without its thread: it hands packets to QPs, answers endpoint requests, and lets the
// QPs take turns to send. Nothing that arrives makes it allocate for anyone but a connected peer.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "device/net/queue_pair.h"
#include "device/net/sockets/system.h"

namespace weft::net {

// Half of all QP numbers, so that a random draw soon finds a free one.
inline constexpr int kMostQps = 32768;

// Packets that the NIC dropped, so that tests can tell a refusal from a loss.
struct Drops {
  std::uint64_t malformed = 0;
  std::uint64_t bad_icrc = 0;
  std::uint64_t unexpected = 0;  // for no QP, not from its peer, or before it was connected

  std::uint64_t total() const { return malformed + bad_icrc + unexpected; }
};

// Setting up a connection takes packets without one. As in RoCE they go to QP 1, and are not acknowledged.
inline constexpr std::uint32_t kManagementQp = 1;

// A protocol above the QPs, which the device keeps going while the application computes. All of these are
// called with the device locked, and may call into the Nic.
class Service {
 public:
  Service() = default;
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  virtual ~Service() = default;

  // A packet to kManagementQp. False if it is not for this service.
  virtual bool handle_datagram(const Arrival& arrival) = 0;
  // At the end of each step, when the QPs have reported.
  virtual void serve(Time now) = 0;
  virtual Time next_deadline() const = 0;
};

class Nic {
 public:
  // Gets the plane in which the response came, and the round trip.
  using ProbeAnswered = std::function<void(std::uint32_t, Time)>;

  Nic(Options options, std::unique_ptr<Backend> backend);

  const Options& options() const { return options_; }
  Ports& ports() { return ports_; }
  const Ports& ports() const { return ports_; }
  const Attachment& attachment() const { return ports_.attachment(); }
  Memory& memory() { return memory_; }
  const Drops& drops() const { return drops_; }
  Time now() const { return clock_.elapsed(); }

  // Finds a remote device from the address of its first plane and one of its QP numbers. Its other planes'
  // addresses are assumed to have the same offsets from the first as ours.
  Remote locate(const Address& first, std::uint32_t qp_number) const;
  bool reaches(const Remote& remote) const;

  QueuePair& create_qp(Domain domain, Listener listener);
  void destroy_qp(QueuePair& qp);
  // reaches() must be true of the peer in `setup`.
  void connect(QueuePair& qp, const ReceiveSetup& setup);
  void post_write(QueuePair& qp, WriteRequest request);
  void post_receive(QueuePair& qp, std::uint64_t id);
  void fail(QueuePair& qp);
  // Makes the next step() look at a QP that the caller has changed directly.
  void activate(QueuePair& qp);

  void add_service(Service& service) { services_.push_back(&service); }
  void remove_service(Service& service) { std::erase(services_, &service); }
  void serve_soon() { step_due_ = true; }
  // At most kSmallestMtu bytes, to a device that this one reaches.
  void send_datagram(const Remote& to, Ev ev, wire::ByteView bytes);

  void enable_ports(PlaneMask enabled);
  // Called with the ports that were up before and those that are now.
  void on_port_change(std::function<void(PlaneMask, PlaneMask)> listener) {
    port_listener_ = std::move(listener);
  }

  // Sends an EV probe and returns its id, which stays taken until it is forgotten. Empty if all are.
  std::optional<std::uint16_t> send_probe(const Remote& to, Ev ev, std::uint8_t dscp, ProbeAnswered answered);
  void forget_probe(std::uint16_t id) { probes_.erase(id); }

  // Reads the planes that are `readable`, runs the timers, sends and reports.
  void step(PlaneMask readable, bool links_changed);
  // The part of step() that needs no packets. Timers are left out, since their answers may be waiting unread.
  // Returns the number of packets.
  std::uint32_t send_posted();
  bool step_due() const { return step_due_; }
  // When step() is due even if nothing arrives.
  Time next_deadline() const;
  bool has_work() const {
    const Time deadline = next_deadline();
    return deadline <= now();
  }
  // Fails every QP, for good.
  void halt();

 private:
  struct SentProbe {
    Address to;
    Time sent;
    ProbeAnswered answered;
  };

  bool receive(std::uint32_t plane);
  bool handle(const Arrival& arrival);
  void report(Time now);
  bool handle_endpoint_request(const Arrival& arrival, const wire::EndpointRequest& header);
  bool handle_endpoint_response(const Arrival& arrival, const wire::EndpointResponse& header);
  void ports_may_have_changed(PlaneMask before);
  std::uint32_t transmit(Time now);

  Options options_;
  Stopwatch clock_;
  Ports ports_;
  Memory memory_;
  ReceiveLoad load_;
  PlaneMask backlogged_ = 0;  // planes whose last read left packets in the socket
  std::vector<Service*> services_;
  std::map<Remote, std::weak_ptr<Peer>> peers_;
  std::multimap<Address, std::weak_ptr<Peer>> peers_by_address_;  // of any plane
  std::unordered_map<std::uint32_t, std::unique_ptr<QueuePair>> qps_;
  std::vector<QueuePair*> active_;  // those with writes outstanding, or something to report
  std::size_t turn_ = 0;
  std::unordered_map<std::uint16_t, SentProbe> probes_;
  std::uint16_t probes_sent_;
  std::uint32_t postponed_timers_ = 0;
  bool step_due_ = false;
  bool halted_ = false;
  std::function<void(PlaneMask, PlaneMask)> port_listener_;
  Drops drops_;
};

}  // namespace weft::net
