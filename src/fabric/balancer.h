// How a switch with a shared buffer picks one of several ports: by a hash (ECMP) or, for packets that carry
// the adaptive-routing mark, by load (DLB). A switch sees its own queues and nothing further.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/packet.h"
#include "core/random.h"
#include "fabric/routers.h"
#include "fabric/settings.h"

namespace weft::fabric {

// What the switch keeps up to date for each port.
struct PortLoad {
  Time queued;  // how long the waiting data would take to send
  Time sent;    // in all
};

class Balancer {
 public:
  // `dlb` is null for ECMP alone, and must outlive the balancer.
  Balancer(const DlbSettings* dlb, std::span<const Rate> port_rates, std::uint64_t hash_salt,
           std::uint64_t random_key);

  // Call it before the loads change.
  void advance(Time now, std::span<const PortLoad> loads) {
    if (now >= next_sample_) [[unlikely]] {
      sample(now, loads);
    }
  }

  // `ports` is not empty.
  PortIndex choose(const Packet& packet, std::span<const std::uint16_t> ports,
                   std::span<const PortLoad> loads) {
    if (ports.size() == 1) return ports.front();
    if (dlb_ != nullptr && packet.adaptive) return choose_by_load(packet, ports, loads);
    return ports[bits_below(flow_hash(packet, salt_), static_cast<std::uint32_t>(ports.size()))];
  }

 private:
  struct Flowlet {
    Time expires;
    std::uint16_t port = 0;
  };
  // SAI's measure of a port's quality.
  struct Average {
    Time full_queue;  // the backlog that counts as a load of one
    Time sent_before;
    double past = 0;
    double future = 0;
    std::int64_t band = 0;
  };

  PortIndex choose_by_load(const Packet& packet, std::span<const std::uint16_t> ports,
                           std::span<const PortLoad> loads);
  std::uint16_t lightest(std::span<const std::uint16_t> ports, std::span<const PortLoad> loads);
  void sample(Time now, std::span<const PortLoad> loads);

  const DlbSettings* dlb_;
  std::uint64_t salt_;
  Time next_sample_ = Time::never();
  Time resolution_;  // of the instant grades
  Random random_;
  std::vector<Flowlet> flowlets_;
  std::vector<Average> averages_;  // empty unless the grading is sampled
};

}  // namespace weft::fabric
