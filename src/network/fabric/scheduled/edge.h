// A device at the edge of a scheduled fabric: DDC's NCP or GSE's GSP. Traffic between two of its own ports is
// scheduled like any other, with messages that take no time.
//
// A Format is how packets cross the fabric, as ddc::Cells or gse::Containers:
//   overhead()           a full frame's size in the fabric over its own
//   is_plain(packet)     whether it bypasses the scheduling
//   launch(queue, ...)   labels a granted packet and sends it up
//   pieces(label)        in how many parts it arrives
//   route(packet)        the next port, in the core
//   prefetch_route()     fetches what route() will need
//   signal_congestion()  what the core does about a long queue
#pragma once

#include "network/fabric/scheduled/grant_scheduler.h"
#include "network/fabric/scheduled/ingress_queues.h"
#include "network/fabric/scheduled/reorderer.h"

namespace weft::fabric::scheduled {

template <class Format>
class Edge {
 public:
  Edge(const Config& config, ChipSpec& spec, const typename Format::Config& format)
      : chip_(config, spec),
        format_(format, chip_),
        queues_(chip_, spec, messages_),
        scheduler_(chip_, spec, format_.overhead(), messages_),
        reorderer_(chip_),
        first_address_(index_of(config.first_address(spec.edge))),
        hosts_(spec.hosts),
        most_backlog_(config.link_backlog.count() * (std::ssize(spec.ports) - spec.hosts)) {}
  Edge(const Edge&) = delete;
  Edge& operator=(const Edge&) = delete;

  [[gnu::flatten]] void receive(const Packet& packet, UnitContext& context) {
    const Time now = packet.arrival;
    if (is_labelled(packet)) {
      receive_data(packet, format_.pieces(label_of(packet)), now, context);
    } else if (packet.kind == PacketKind::kFabricMessage || packet.kind == PacketKind::kLinkFrame) {
      if (!chip_.handle_link_local(packet, context) && Chip::consume(packet, context))
        receive_message(packet, now);
    } else if (format_.is_plain(packet)) {
      chip_.forward(chip_.port_by_hash(packet.ip().destination, flow_hash(packet, chip_.hash_salt())), packet,
                    context);
    } else {
      queues_.add(packet, context);
    }
    send_ready(now, context);
  }

  // For an edge that is about to handle so many packets.
  void prefetch_state(std::size_t arrivals) const {
    chip_.ports().prefetch_for(arrivals);
    queues_.prefetch_state();
    scheduler_.prefetch_state();
    reorderer_.prefetch_state();
    queues_.prefetch_packets();
    reorderer_.prefetch_packets();
  }
  void prefetch_for(const Packet& packet) const { prefetch(&packet); }

  Time deadline() const {
    return std::min(std::min(chip_.deadline(), scheduler_.deadline()),
                    std::min(queues_.deadline(), reorderer_.deadline()));
  }

  // Does one thing that is due at `now`, which is deadline().
  [[gnu::flatten]] void step(Time now, UnitContext& context) {
    if (chip_.deadline() <= now) {
      chip_.step(now, context);
    } else if (scheduler_.deadline() <= now) {
      scheduler_.step(now);
    } else if (queues_.deadline() <= now) {
      queues_.step(now, context);
    } else if (const auto stream = reorderer_.step(now, context)) {
      scheduler_.handle_release(*stream, reorderer_.bytes_of(*stream), now);
    }
    send_ready(now, context);
  }

  Chip& chip() { return chip_; }
  const Chip& chip() const { return chip_; }
  std::uint64_t packets_queued() const {
    return chip_.ports().packets_queued() + queues_.packets_queued() + reorderer_.packets_queued();
  }

 private:
  // An address below the first wraps round to a port far beyond the last.
  PortIndex port_of(const Packet& packet) const { return index_of(packet.ip().destination) - first_address_; }

  std::uint32_t stream_of(const Packet& packet, bool control) {
    const std::uint32_t source = chip_.config().edge_of(packet.ip().source);
    const PortIndex port = port_of(packet);
    const std::uint32_t number =
        streams_.number_of(chip_.key_of(source * hosts_ + port, packet.class_id, control));
    if (number == scheduler_.streams()) [[unlikely]] {
      scheduler_.add_stream(source, port, packet.class_id);
      reorderer_.add_stream(port);
    }
    return number;
  }

  [[gnu::noinline, gnu::flatten]] void receive_data(const Packet& piece, std::uint32_t pieces, Time now,
                                                    UnitContext& context) {
    const std::uint32_t stream = stream_of(piece, is_control(piece));
    reorderer_.add(stream, piece, pieces, now, context);
    if (!is_control(piece)) scheduler_.handle_data(stream, piece, reorderer_.bytes_of(stream), now);
  }

  [[gnu::noinline]] void receive_message(const Packet& message, Time now) {
    if (type_of(message) == MessageType::kRequest || type_of(message) == MessageType::kRepeat) {
      scheduler_.handle_request(stream_of(message, false), message, now);
    } else {
      queues_.handle(message, now);
    }
  }

  // Each class may fill its own queues at the uplinks, which then decide between them. What was waiting for
  // an uplink when it became slow must not hold up the others.
  bool uplinks_have_room(ClassId id) const {
    std::int64_t backlog = chip_.ports().fabric_backlog(id);
    for (const PortIndex port : chip_.reachability().slow_uplinks())
      backlog -= std::min(chip_.ports().backlog(port, id), most_backlog_);
    return backlog < most_backlog_;
  }

  IngressQueues::ReadyList* next_to_depart() {
    return queues_.next_to_depart([&](ClassId id) { return uplinks_have_room(id); });
  }

  void send_ready(Time now, UnitContext& context) {
    if (!messages_.empty() || next_to_depart() != nullptr) send_all_ready(now, context);
  }

  [[gnu::noinline, gnu::flatten]] void send_all_ready(Time now, UnitContext& context) {
    for (;;) {
      if (!messages_.empty()) {
        send_message(now, context);
      } else if (IngressQueues::ReadyList* const list = next_to_depart()) {
        send_packet(*list, now, context);
      } else {
        return;
      }
    }
  }

  [[gnu::noinline]] void send_message(Time now, UnitContext& context) {
    const Packet message = messages_.front();
    messages_.pop_front();
    if (port_of(message) < hosts_) return receive_message(message, now);
    chip_.send_message(message, now, context);
  }

  void send_packet(IngressQueues::ReadyList& list, Time now, UnitContext& context) {
    auto departure = queues_.depart(list, now, context);
    if (!departure) return;
    Packet& packet = departure->packet;
    if (port_of(packet) >= hosts_) return format_.launch(departure->queue, packet, now, context);
    set_label(packet, {.frame_bytes = packet.wire_bytes});
    receive_data(packet, 1, now, context);
  }

  Chip chip_;
  Format format_;
  Ring<Packet> messages_;
  IngressQueues queues_;
  SparseIndex streams_;
  GrantScheduler scheduler_;
  Reorderer reorderer_;
  std::uint32_t first_address_;
  std::uint32_t hosts_;
  std::int64_t most_backlog_;
};

}  // namespace weft::fabric::scheduled
