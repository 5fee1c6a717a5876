// A fault as the user describes it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "core/error.h"
#include "core/ids.h"
#include "core/units.h"

namespace weft::fabric {

enum class FaultKind : std::uint8_t { kDown, kBlackhole, kLoss, kCorrupt, kSlow, kFlap, kStraggler };

constexpr std::string_view name_of(FaultKind kind) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"down", "blackhole", "loss", "corrupt", "slow", "flap", "straggler"});
  return kNames.at(index_of(kind));
}

constexpr bool causes_outage(FaultKind kind) {
  return kind == FaultKind::kDown || kind == FaultKind::kBlackhole || kind == FaultKind::kFlap;
}

// Every cable between two nodes, or one of them where they are parallel.
struct NamedLink {
  std::string one_end;
  std::string other_end;
  std::optional<std::uint32_t> member;
};

struct NamedSwitch {
  std::string name;
};

struct WholePlane {
  std::uint32_t plane = 0;
};

// The first element of its kind that a GPU's traffic uses.
struct ElementOfGpu {
  enum class Element : std::uint8_t { kNicLink, kLeaf, kUplink, kSpine, kModule };
  Element element = Element::kNicLink;
  GpuId gpu{};
  // Where that traffic leaves the NIC and then the leaf. The default is the first port of each.
  PortIndex nic_port = 0;
  std::optional<PortIndex> uplink;
};

// All the links of a class, or some of them drawn by the seed.
struct LinkClass {
  enum class Which : std::uint8_t { kHost, kFabric, kAll };
  Which which = Which::kAll;
  std::optional<std::uint32_t> count;
  std::optional<double> fraction;
};

// An uplink of a switch, as htsim's `failure` lines number them.
struct NumberedUplink {
  std::uint32_t tier = 0;
  std::uint32_t switch_index = 0;
  std::uint32_t uplink = 0;
};

// Links of a topology file, each by one of its ends.
struct ListedLinks {
  std::vector<std::pair<NodeId, PortIndex>> ends;
};

// The GPU itself, and none of its links.
struct NamedGpu {
  GpuId gpu{};
};

using FaultTarget = std::variant<NamedLink, NamedSwitch, WholePlane, ElementOfGpu, LinkClass, NumberedUplink,
                                 ListedLinks, NamedGpu>;

struct FaultSpec {
  FaultKind kind = FaultKind::kDown;
  FaultTarget target;
  Time at;
  std::optional<Time> until;
  // Loss and corrupt have one of these two, which holds in each direction.
  std::optional<double> probability;  // for each packet
  std::optional<double> bit_error_rate;
  Rate rate;            // slow
  Time down_for;        // flap
  Time every;           // flap
  double slowdown = 1;  // straggler
  Location where;       // of the target, for errors that only the built fabric reveals
};

}  // namespace weft::fabric
