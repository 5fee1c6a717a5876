// What is configured on the devices of a scheduled fabric before traffic starts. They learn the rest.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <map>
#include <vector>

#include "network/fabric/ports/ecn.h"
#include "network/fabric/ports/egress_port.h"
#include "network/fabric/ports/shared_buffer.h"
#include "network/fabric/scheduled/speed.h"
#include "network/fabric/settings.h"
#include "network/topology/route_table.h"

namespace weft::fabric::scheduled {

// An edge with no more queues or streams than this, as in a NIC, prefetches them all.
inline constexpr std::size_t kFewQueues = 4;

// The packets that come and go next.
inline void prefetch_ends(const Ring<Packet>& packets) {
  constexpr std::uint32_t kEach = 8;
  if (packets.empty()) return;
  for (std::uint32_t index = 0; index < kEach; ++index) {
    prefetch(&packets[index]);
    prefetch(&packets[packets.size() + index]);
  }
}

// By block. One that is missing is at full speed.
using Advertisements = std::map<std::uint32_t, Speeds>;

// The same for all devices.
struct Config {
  SchedulerSettings scheduler;  // with nothing left empty
  Time control_loop;            // from a grant until its data has arrived
  Bytes largest_frame;
  Bytes link_backlog;  // what an edge lets wait for each of its uplinks

  std::vector<ClassShare> classes{ClassShare()};  // by ClassId
  // An edge's identifier is its hosts' addresses divided by this.
  std::uint32_t edge_addresses = 1;
  std::uint32_t edges = 0;  // in a plane

  // By default a queue is always there, as a VOQ is.
  QueueCreation create = QueueCreation::kOnTraffic;
  std::int64_t queues = std::numeric_limits<std::int64_t>::max();
  PoolExhaustion exhausted = PoolExhaustion::kWait;
  Time idle = Time::never();

  std::uint32_t class_count() const { return static_cast<std::uint32_t>(classes.size()); }
  // For a port. Empty if there is one class.
  std::vector<ClassSpec> class_specs() const {
    std::vector<ClassSpec> specs;
    if (classes.size() == 1) return specs;
    for (const ClassShare share : classes) specs.push_back({share});
    return specs;
  }
  std::uint32_t edge_of(NicAddress address) const { return index_of(address) / edge_addresses; }
  // A table with an entry for each edge has this many, which the edges of a larger fabric share.
  static constexpr std::uint32_t kMostEntries = 1024;
  std::uint32_t entries() const { return std::min(edges, kMostEntries); }
  static std::uint32_t entry_of(std::uint32_t edge) { return edge % kMostEntries; }

  NicAddress first_address(std::uint32_t edge) const { return NicAddress{edge * edge_addresses}; }
};

struct ChipSpec {
  struct Port {
    LinkSpec link;
    bool leaf_uplink = false;
    bool inside_nic = false;   // part of a GSP in a NIC, which counts the hop itself
    std::uint32_t bundle = 1;  // parallel links to the same neighbour
    std::uint32_t member = 0;
    Advertisements heard;  // from the neighbour, before the run
  };

  std::vector<Port> ports;
  std::uint32_t hosts = 0;  // on an edge, the first so many ports lead to hosts
  std::uint32_t edge = 0;
  topology::RouteTable routes;
  BufferSpec buffer;
  Bytes on_chip;                           // the part of the buffer that is not HBM
  std::array<EcnRule, kMaxClasses> ecn{};  // for the ingress queues, by ClassId
  std::uint64_t random_key = 0;
  std::uint64_t hash_salt = 0;  // the same on all chips if they share a hash
};

}  // namespace weft::fabric::scheduled
