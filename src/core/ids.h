// The numbers that name things, as distinct types.
#pragma once

#include <cstdint>
#include <type_traits>

namespace weft {

// A GPU, and the one NIC that it has.
enum class GpuId : std::uint32_t {};
// A NIC or a switch. The NICs come first, numbered as their GPUs.
enum class NodeId : std::uint32_t {};
// A NIC's place in the fabric, which is what switches route on.
enum class NicAddress : std::uint32_t {};
// What the engine schedules: a switch or a group of hosts.
enum class UnitId : std::uint32_t {};
// A one-way association between two NICs, which lasts for the run.
enum class ConnectionId : std::uint32_t {};
inline constexpr ConnectionId kNoConnection{~std::uint32_t{0}};
enum class JobId : std::uint32_t {};
// A class of traffic, which has a queue of its own in every port.
enum class ClassId : std::uint8_t {};
inline constexpr ClassId kDefaultClass{0};
inline constexpr std::uint32_t kMaxClasses = 8;

// A port's number within its NIC or switch.
using PortIndex = std::uint32_t;
inline constexpr PortIndex kNoRoute = ~PortIndex{0};

template <class Id>
  requires std::is_enum_v<Id>
constexpr std::underlying_type_t<Id> index_of(Id id) {
  return static_cast<std::underlying_type_t<Id>>(id);
}

constexpr NodeId node_of(GpuId gpu) { return NodeId{index_of(gpu)}; }

}  // namespace weft
