// How a software device is set up. docs/sockets.md describes the environment variable behind each member.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/units.h"
#include "device/net/sockets/address.h"
#include "network/wire/dscp.h"

namespace weft::net {

enum class BackendKind : std::uint8_t { kUdp, kPacket };

inline constexpr std::uint32_t kSmallestMtu = 256;
inline constexpr std::uint32_t kLargestMtu = 4096;
inline constexpr std::uint32_t kMostEvs = 2048;
inline constexpr Bytes kLargestWindow = Bytes::gib(1);
inline constexpr Rate kFastestPlane = Rate::gbps(1600);

struct Options {
  BackendKind backend = BackendKind::kUdp;
  std::vector<Address> addresses;  // UDP: one for each plane, or none for loopback. Packet: the one address
  std::vector<std::string> interfaces;
  std::vector<wire::MacAddress> next_hops;
  std::optional<std::string> path_file;
  std::uint16_t udp_port = wire::kRocePort;
  std::optional<Rate> rate;  // of one plane
  Time base_rtt = Time::us(500);
  std::optional<Bytes> max_window;
  std::optional<Time> target_delay;
  Time peer_timeout = Time::seconds(10);
  std::optional<std::uint32_t> evs;
  std::optional<std::uint32_t> mtu;
  std::optional<bool> trimming;
  bool timestamps = false;  // writes carry a TSETH
  wire::Dscps dscps;

  std::uint32_t planes() const;
  std::uint32_t evs_per_plane() const;
  bool trims() const { return trimming.value_or(backend == BackendKind::kPacket); }
};

// Gives a variable's value, or null.
using Environment = std::function<const char*(const char*)>;

// These throw an InputError that names the variable.
Options read_options(const Environment& environment);
Options read_options();
void check_options(const Options& options);
// Checks only `addresses`, for a caller that took them from elsewhere. Errors name `origin`.
void check_addresses(const Options& options, const char* origin);

}  // namespace weft::net
