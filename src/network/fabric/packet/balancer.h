// How a switch with a shared buffer chooses one of several ports: by a hash (ECMP) or, for packets that carry
// the adaptive-routing mark, by asking a PortPicker for each packet or flowlet (DLB).
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "network/fabric/packet/port_picker.h"
#include "network/fabric/routers.h"

namespace weft::fabric {

class Balancer {
 public:
  // Without a picker it is ECMP alone.
  Balancer(std::unique_ptr<PortPicker> picker, const DlbSettings& dlb, std::uint64_t hash_salt);

  // Call it before the loads change.
  void advance(Time now, std::span<const PortLoad> loads) {
    if (now >= next_sample_) [[unlikely]] {
      next_sample_ = picker_->sample(now, loads);
    }
  }

  // `ports` is not empty.
  PortIndex choose(const Packet& packet, std::span<const std::uint16_t> ports,
                   std::span<const PortLoad> loads) {
    if (ports.size() == 1) return ports.front();
    if (picker_ && packet.adaptive) {
      return flowlets_.empty() ? picker_->pick(packet, ports, loads) : follow_flowlet(packet, ports, loads);
    }
    return ports[bits_below(flow_hash(packet, salt_), static_cast<std::uint32_t>(ports.size()))];
  }

 private:
  struct Flowlet {
    Time expires;
    std::uint16_t port = 0;
  };

  PortIndex follow_flowlet(const Packet& packet, std::span<const std::uint16_t> ports,
                           std::span<const PortLoad> loads);

  std::unique_ptr<PortPicker> picker_;
  std::uint64_t salt_;
  Time next_sample_;
  Time flowlet_gap_;
  std::vector<Flowlet> flowlets_;
};

}  // namespace weft::fabric
