// A NIC that runs RoCE or InfiniBand. A connection has one or more QPs, each kept to one port and one path.
// A transfer is cut into equal parts for them, and is complete when all its parts are.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "core/classes/by_class.h"
#include "core/containers/ring.h"
#include "core/containers/timer_queue.h"
#include "network/roce/requestor.h"
#include "network/roce/responder.h"
#include "sim/host/nic.h"
#include "workload/jobs/workload.h"

namespace weft::sim {

class RoceNic {
 public:
  // The same for all NICs of a run.
  struct Shared {
    std::map<Rate, roce::Config> configs;  // by the rate of the port
    const topology::Topology* topology = nullptr;
    const workload::Workload* workload = nullptr;
    std::uint64_t seed = 0;
    std::uint32_t qps = 1;
    Time qp_cost;  // for which a port stands idle when it turns from one QP to another
    bool adaptive = false;
  };

  RoceNic(const Shared& shared, GpuId gpu, std::vector<fabric::PortSpec> ports);

  void post(Time now, ConnectionId connection, Bytes size, workload::Tag tag);
  void receive(const Packet& packet, NicOutput& output);
  // Does what is due at `now`, which is deadline().
  void run(Time now, NicOutput& output);
  Time deadline() const { return std::min(transmit_at_, timers_.earliest()); }

  // For a NIC that is about to handle several packets.
  void prefetch_state() const;

  fabric::Link& link(PortIndex port) { return ports_[port].link(); }
  Time paused_time(PortIndex port, Time now) const { return ports_[port].paused_time(now); }
  void list_unfinished(std::vector<Unfinished>& into) const;
  FlowState flow_state(ConnectionId connection, Time now) const;

  static std::vector<PortAndHeader> headers(const Shared& shared, ConnectionId connection);

 private:
  // What both ends of a QP know.
  struct Path {
    ConnectionId connection{};
    IpHeader ip;
    std::uint16_t qp = 0;
    std::uint16_t entropy = 0;
    PortIndex port = 0;
    ClassId class_id = kDefaultClass;
  };
  struct SendQp {
    Path path;
    TimerQueue::Handle timer;
    bool listed = false;  // in its arbiter's ring
    roce::Requestor requestor;
    TransferClock* clock = nullptr;  // its connection's
    std::uint32_t timeouts_counted = 0;
    std::uint32_t notifications = 0;
    Bytes sent;
    std::optional<Time> failed_at;
  };
  struct ReceiveQp {
    Path path;
    TimerQueue::Handle timer;
    roce::Responder responder;
  };
  // A connection's transfers in order, from the oldest that is not complete.
  struct Transfers {
    struct Entry {
      workload::Tag tag = 0;
      std::uint32_t parts = 0;  // zero until one of them has told
      std::uint32_t parts_done = 0;
    };
    Ring<Entry> entries;
    Sequence first = 0;

    Entry& named_by(std::uint32_t immediate);
    void complete_part(std::uint32_t immediate, NicEvent event, std::vector<NicEvent>& events);
  };
  // One end of a connection. Its QPs are made on first use.
  template <class Qp>
  struct End {
    std::vector<std::unique_ptr<Qp>> qps;
    Transfers transfers;
    std::uint32_t next_qp = 0;
  };
  struct SendEnd : End<SendQp> {
    std::unique_ptr<TransferClock> clock;  // made on first use
  };
  // Gives one port to the QPs that are ready to send on it, in turn within each class.
  struct QpArbiter {
    ByClass<Ring<SendQp*>> ready;
    const roce::Config* config = nullptr;
    const SendQp* current = nullptr;
    Time idle_until;
    Time transmit_at = Time::never();
  };

  static Path path_of(const Shared& shared, ConnectionId id, std::uint32_t index);
  SendQp& send_qp(Time now, ConnectionId id, SendEnd& end, std::uint32_t index);
  ReceiveQp& receive_qp(const Packet& packet, End<ReceiveQp>& end, std::uint16_t index);
  void receive_write(const Packet& packet, NicOutput& output);
  void receive_reply(const Packet& packet, NicOutput& output);
  void answer(ReceiveQp& qp, Time now, NicOutput& output);
  template <class Header>
  void send_reply(const ReceiveQp& qp, PacketKind kind, const Header& header, Time now, NicOutput& output);
  void follow_up(SendQp& qp, Time now, Counters& counters);
  void schedule(SendQp& qp, Time now);
  void plan_transmit(PortIndex port, Time now);
  void fire_timer(Time now, NicOutput& output);
  void transmit(PortIndex port, Time now, NicOutput& output);
  std::optional<ClassId> next_class(PortIndex port, Time now, NicOutput& output);
  PathTelemetry gathered_until(Time now, PortIndex port) const;
  void send_data(SendQp& qp, const roce::Transmit& data, Time now, NicOutput& output);

  const Shared* shared_;
  NicPorts ports_;
  std::vector<QpArbiter> arbiters_;
  Time transmit_at_ = Time::never();
  TimerQueue timers_;
  std::vector<SendEnd> senders_;
  std::vector<End<ReceiveQp>> receivers_;
  // The owners of the timers, by number: one of the two is set.
  std::vector<std::pair<SendQp*, ReceiveQp*>> timer_owners_;
  std::vector<Packet> latest_telemetry_;  // by port; empty unless the controller needs it
};

}  // namespace weft::sim
