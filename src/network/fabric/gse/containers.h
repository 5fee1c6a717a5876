// GSE's devices. Whole frames are counted into containers, and each container keeps to one port of each
// device.
#pragma once

#include <memory>
#include <vector>

#include "network/fabric/gse/port_chooser.h"
#include "network/fabric/scheduled/edge.h"

namespace weft::fabric::gse {

class Containers {
 public:
  struct Config {
    ContainerSettings settings;  // with its size
    std::vector<bool> plain;     // by address; empty if all traffic is GSE's
  };

  // `config` and `chip` must outlive this object.
  Containers(const Config& config, scheduled::Chip& chip);

  double overhead() const;
  bool is_plain(const Packet& packet) const {
    return !config_.plain.empty() &&
           (config_.plain[index_of(packet.ip().source)] || config_.plain[index_of(packet.ip().destination)]);
  }
  static std::uint32_t pieces(scheduled::Label /*label*/) { return 1; }
  void launch(std::uint32_t queue, Packet& packet, Time now, UnitContext& context);
  PortIndex route(const Packet& packet);
  void prefetch_route(const Packet& packet) const;
  [[gnu::noinline]] void signal_congestion(const Packet& packet, PortIndex port, UnitContext& context);

 private:
  // The container that one of a GSP's queues is filling.
  struct OpenContainer {
    std::int64_t room = 0;
    PortIndex port = kNoRoute;
    std::uint8_t number = 0;
  };
  // A container that is passing through a GSF.
  struct PathEntry {
    std::uint32_t fingerprint = 0;
    PortIndex port = kNoRoute;
  };

  std::uint64_t container_hash(const Packet& packet) const;
  PortIndex container_port(PortIndex& pinned, const Packet& packet);

  const Config& config_;
  scheduled::Chip& chip_;
  PortChooser chooser_;
  std::vector<OpenContainer> open_;    // by queue
  std::vector<PathEntry> path_table_;  // by hash; made on first use
};

using Gsp = scheduled::Edge<Containers>;

// A GSP if the spec has hosts, and else a GSF. Both configurations must outlive the device.
std::unique_ptr<Device> make_device(const scheduled::Config& config, scheduled::ChipSpec spec,
                                    const Containers::Config& containers);

}  // namespace weft::fabric::gse

// Compiled beside its parts, where they can be inlined.
extern template class weft::fabric::scheduled::Edge<weft::fabric::gse::Containers>;
