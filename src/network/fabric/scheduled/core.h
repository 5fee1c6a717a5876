// A device inside a scheduled fabric: DDC's NCF or GSE's GSF. See edge.h for what a Format is.
#pragma once

#include "network/fabric/scheduled/chip.h"

namespace weft::fabric::scheduled {

template <class Format>
class Core {
 public:
  Core(const Config& config, ChipSpec& spec, const typename Format::Config& format)
      : chip_(config, spec), format_(format, chip_) {
    for (const BufferSpec::Port& port : spec.buffer.ports) {
      thresholds_.push_back(port.rate.bytes_in(*config.scheduler.congestion_threshold).count());
    }
  }

  void receive(Packet& packet, UnitContext& context) {
    if (chip_.handle_link_local(packet, context)) return;
    if (packet.kind == PacketKind::kFabricMessage)
      return chip_.forward(chip_.next_in_turn(packet), packet, context);
    if (!is_labelled(packet)) [[unlikely]] {
      return chip_.forward(chip_.port_by_hash(packet.ip().destination, flow_hash(packet, chip_.hash_salt())),
                           packet, context);
    }
    const PortIndex port = format_.route(packet);
    if (port != kNoRoute && chip_.ports().backlog(port, packet.class_id) > thresholds_[port] &&
        !is_control(packet)) {
      format_.signal_congestion(packet, port, context);
    }
    chip_.forward(port, packet, context);
  }

  void prefetch_for(const Packet& packet) const {
    if (is_labelled(packet)) format_.prefetch_route(packet);
  }

  Time deadline() const { return chip_.deadline(); }
  void step(Time now, UnitContext& context) { chip_.step(now, context); }

  Chip& chip() { return chip_; }
  const Chip& chip() const { return chip_; }
  std::uint64_t packets_queued() const { return chip_.ports().packets_queued(); }

 private:
  Chip chip_;
  Format format_;
  std::vector<std::int64_t> thresholds_;
};

}  // namespace weft::fabric::scheduled
