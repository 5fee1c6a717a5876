// A NIC that runs MRC: it drives the state machines, and shares its ports among its QPs packet by packet.
#pragma once

#include <memory>
#include <vector>

#include "core/classes/by_class.h"
#include "core/containers/ring.h"
#include "core/containers/timer_queue.h"
#include "network/mrc/peer_link.h"
#include "network/mrc/requestor.h"
#include "network/mrc/responder.h"
#include "sim/host/mrc/addressing.h"
#include "sim/host/mrc/header_sizes.h"
#include "sim/host/mrc/mrc_configs.h"
#include "sim/host/nic.h"
#include "sim/host/qp_table.h"
#include "workload/jobs/workload.h"

namespace weft::sim {

class MrcNic {
 public:
  // The same for all NICs of a run.
  struct Shared {
    MrcConfigs configs;
    const Addressing* addressing = nullptr;
    const workload::Workload* workload = nullptr;
    std::uint64_t seed = 0;
    Psn first_psn;
    HeaderSizes header_sizes;
    std::vector<ClassShare> classes;  // by ClassId
    ClassMask trimmable = 0;
    bool adaptive = false;  // switches may send its data by any path
  };

  MrcNic(const Shared& shared, GpuId gpu, std::vector<fabric::PortSpec> ports);

  void post(Time now, ConnectionId connection, Bytes size, workload::Tag tag);
  void receive(const Packet& packet, NicOutput& output);
  // Does what is due at `now`, which is deadline().
  void run(Time now, NicOutput& output);
  Time deadline() const { return std::min({transmit_at_, timers_.earliest(), port_watch_}); }

  // For a NIC that is about to handle several packets: what any will need, and what one connection will.
  void prefetch_state() const;
  bool has_many_qps() const { return senders_.size() > kQpsThatStayInCache; }
  void prefetch_qp(ConnectionId id, bool is_sender, PrefetchStage stage) const;
  static bool ends_transfer(const Packet& packet);

  fabric::Link& link(PortIndex port) { return ports_[port].link(); }
  Time paused_time(PortIndex port, Time now) const { return ports_[port].paused_time(now); }
  void list_unfinished(std::vector<Unfinished>& into) const;
  FlowState flow_state(ConnectionId connection, Time now) const;

  static std::vector<PortAndHeader> headers(const Shared& shared, ConnectionId id);

 private:
  static constexpr std::uint32_t kQpsThatStayInCache = 8;

  // One end of a connection, made on first use.
  struct End {
    ConnectionId connection;
    Route route;
  };
  struct Sender : End {
    TimerQueue::Handle timer;
    bool listed = false;  // in ready_
    ClassId class_id = kDefaultClass;
    CodePoint code_point = CodePoint::kData;
    std::uint8_t more_headers = 0;  // in a Write, beyond MRC's
    mrc::Requestor qp;
    Bytes sent;
    TransferClock clock;
    std::uint64_t marks = 0;
    std::optional<Time> failed_at;
  };
  struct Receiver : End {
    JobId job;
    std::uint32_t slot;
    mrc::Responder qp;
    mrc::PeerLink peer;
    PlaneMask unreported;  // ports whose state would mislead the peer, and which are said to be up
  };

  // What a NIC that grants credits has.
  struct Crediting {
    struct WayBack {
      ConnectionId connection{};
      Ev ev;  // of its latest packet
    };

    congestion::CreditPacer pacer;
    std::vector<WayBack> senders;  // by the slot of their receivers
    TimerQueue::Handle timer;
  };

  Sender& sender_for(Time now, ConnectionId id);
  Sender* find_sender(std::uint32_t slot);
  void park_if_idle(Sender& sender);
  Receiver& receiver_for(ConnectionId id);
  Receiver& find_or_add_receiver(ConnectionId id);
  void refresh_ports(Time now);
  void receive_as_requestor(const Packet& packet, NicOutput& output);
  void receive_any(const Packet& packet, NicOutput& output);
  bool receive_write(Receiver& receiver, const Packet& packet, const mrc::Write& write, NicOutput& output);
  void send_sack(Receiver& receiver, const Packet& trigger, NicOutput& output);
  void follow_up(Receiver& receiver, const Packet& packet, bool ack_is_due, NicOutput& output);
  void receive_other(Receiver& receiver, const Packet& packet, NicOutput& output);
  void acknowledge(Receiver& receiver, Ev ev, Time now, NicOutput& output);
  void send_requests(Receiver& receiver, Ev ev, Time now, NicOutput& output);
  void note_demand(Receiver& receiver, const Packet& packet, NicOutput& output);
  void grant_credit(Time now, NicOutput& output);
  void send_probe(Sender& sender, const mrc::PathProbe& probe, Time now, NicOutput& output);
  void take_completions(Sender& sender, Time now, NicOutput& output);
  void schedule(Sender& sender, Time now);
  void fire_timer(Time now, NicOutput& output);
  void transmit(Time now, NicOutput& output);
  void transmit_by_class(Time now, NicOutput& output);
  void take_turns(Ring<Sender*>& ready, NicPorts::Room& room, Time now, NicOutput& output);
  PortIndex send_any(Sender& sender, Time now, PlaneMask free_ports, NicOutput& output);
  PortIndex send_data(Sender& sender, const mrc::Transmission& data, Time now, NicOutput& output,
                      std::optional<Psn> credit_target = {});
  PortIndex control_port(const Route& route, Ev ev) const;
  template <class Message>
  void send_control(const End& from, bool to_requestor, const Message& message, Ev ev, Time now,
                    NicOutput& output);

  const Shared* shared_;
  NicPorts ports_;
  Time transmit_at_ = Time::never();
  Time port_watch_ = Time::never();  // with every port down no packet will come to make us look again
  ByClass<Ring<Sender*>> ready_;
  TimerQueue timers_;
  Time timers_fired_;                  // the latest time at which any did
  Receiver* last_receiver_ = nullptr;  // the next packet is likely to be for it too
  QpTable<Sender> senders_;
  QpTable<Receiver> receivers_;
  std::unique_ptr<Crediting> crediting_;  // null without receiver credits
  std::uint32_t busy_senders_ = 0;
};

}  // namespace weft::sim
