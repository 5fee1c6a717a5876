// One kind of fabric: how its settings are derived, and how its switches are made. Of the transport it knows
// the traits and the sizes of packets.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "network/fabric/routers.h"
#include "sim/assembly/transport/transport.h"

namespace weft::sim {

// The links that leave a node, by port.
using Links = std::vector<fabric::LinkSpec>;

class Switching {
 public:
  Switching() = default;
  Switching(const Switching&) = delete;
  Switching& operator=(const Switching&) = delete;
  virtual ~Switching() = default;

  // This object must outlive the switch.
  virtual std::unique_ptr<fabric::Device> make_switch(NodeId node, Links links) const = 0;
  // How the switch forwards data while the fabric is healthy. Empty if it sprays.
  virtual std::optional<fabric::AnyRouter> fixed_router(NodeId node) const = 0;

  // A NIC's ports, with any credit that its switches grant them at the start.
  virtual std::vector<fabric::PortSpec> nic_ports(GpuId gpu, Links links) const = 0;
  // `links` has an entry for each GPU.
  virtual NicAttachments attach(std::span<const GpuId> gpus, std::vector<Links> links) const {
    std::vector<std::vector<fabric::PortSpec>> ports;
    ports.reserve(gpus.size());
    for (std::size_t index = 0; index < gpus.size(); ++index)
      ports.push_back(nic_ports(gpus[index], std::move(links[index])));
    return ports;
  }
};

struct SwitchingType {
  // Throws a SettingError for what cannot work.
  void (*derive)(Setup& setup);
  // The setup must outlive the result.
  std::unique_ptr<Switching> (*make)(const Setup& setup);
};

extern const SwitchingType kPacketSwitching;
extern const SwitchingType kScheduledSwitching;

}  // namespace weft::sim
