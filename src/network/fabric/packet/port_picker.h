// How DLB picks one of several ports: the interface, and the ways of doing it by name.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "core/packet.h"
#include "network/fabric/settings.h"

namespace weft::fabric {

// What the switch keeps up to date for each port.
struct PortLoad {
  Time queued;  // how long the waiting data would take to send
  Time sent;    // in all
};

// Each switch has its own. It sees that switch's queues and nothing further.
class PortPicker {
 public:
  virtual ~PortPicker() = default;

  // One of `ports`, of which there are at least two. `loads` are by port, and the time is packet.arrival.
  virtual std::uint16_t pick(const Packet& packet, std::span<const std::uint16_t> ports,
                             std::span<const PortLoad> loads) = 0;
  // Called before the loads first change, and before their first change at or after the time that it returns.
  virtual Time sample(Time /*now*/, std::span<const PortLoad> /*loads*/) { return Time::never(); }
};

// There is at least one port. Whatever the picker draws at random must follow from `random_key`.
using PickerMaker = std::unique_ptr<PortPicker>(const DlbSettings& dlb, std::span<const Rate> port_rates,
                                                std::uint64_t random_key);

struct PickerType {
  std::string_view name;  // as switching.dlb.grading takes it
  PickerMaker* make;
};

std::span<const PickerType> picker_types();

// The one that `dlb.grading` names.
PickerMaker make_picker;

}  // namespace weft::fabric
