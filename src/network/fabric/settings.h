// How switches forward and queue. An empty size is derived from each link's bandwidth-delay product (BDP).
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/units.h"
#include "network/fabric/scheduled/settings.h"

namespace weft::fabric {

enum class SwitchingKind : std::uint8_t {
  kSrv6,        // static uSID tables
  kStructured,  // each switch on the way up reads its uplink from the EV
  kEcmp,        // a hash of the addresses and the EV
  kDlb,         // the least loaded port for packets with the adaptive-routing mark, and the hash for others
  kCell,        // DDC: credits, and cells dealt over every link
  kContainer,   // GSE: grants, and one path for each container of frames
};

constexpr bool is_scheduled(SwitchingKind kind) {
  return kind == SwitchingKind::kCell || kind == SwitchingKind::kContainer;
}

// The sender writes the path into each packet.
constexpr bool is_source_routed(SwitchingKind kind) {
  return kind == SwitchingKind::kSrv6 || kind == SwitchingKind::kStructured;
}

// Packets with the same header take the same path.
constexpr bool header_fixes_path(SwitchingKind kind) {
  return is_source_routed(kind) || kind == SwitchingKind::kEcmp;
}

enum class FlowControl : std::uint8_t { kNone, kPfc, kCredit };

struct PfcSettings {
  std::optional<Bytes> headroom;  // default: computed for each port
  bool watchdog = true;
  Time watchdog_time = Time::ms(200);
};

enum class DlbUnit : std::uint8_t { kPacket, kFlowlet };

// Names in picker_types().
inline constexpr std::string_view kInstantGrading = "instant";
inline constexpr std::string_view kSampledGrading = "sampled";

struct DlbSettings {
  DlbUnit unit = DlbUnit::kPacket;
  std::string grading = std::string(kInstantGrading);
  Bytes resolution = Bytes(32'000);
  Time sample_period = Time::us(16);
  Time flowlet_gap = Time::us(256);
  std::uint32_t flowlet_entries = 512;

  bool operator==(const DlbSettings&) const = default;
};

struct RoutingSettings {
  std::optional<Time> local_repair;  // default 10 ms, or 10 us with DLB
  Time convergence = Time::ms(200);
  Time silent_convergence = Time::ms(900);
};

struct EcnSettings {
  bool enabled = true;
  std::optional<bool> last_hop;    // off with port queues, so that a mark means "choose another path"
  std::optional<bool> on_arrival;  // judge a packet by the queue ahead of it, not by the one that it leaves
  std::optional<Bytes> kmin;       // default with MRC: 0.2 BDP
  std::optional<Bytes> kmax;       // default with MRC: 0.8 BDP
  std::optional<double> pmax;      // the probability at kmax; default with MRC: 1

  bool operator==(const EcnSettings&) const = default;
};

struct SwitchingSettings {
  SwitchingKind kind = SwitchingKind::kSrv6;
  bool shared_hash = false;      // every switch hashes alike, which polarises
  std::optional<bool> trimming;  // default: with MRC
  // A data packet that finds this much queued is trimmed or dropped. Default: 1 BDP with trimming, else 5.
  std::optional<Bytes> data_queue;
  std::optional<Bytes>
      last_hop_queue;  // the same towards a NIC. Default: 1.5 data_queue with trimming, else 1
  std::optional<Bytes> priority_queue;  // for control packets, and again for trimmed ones. Default 4 BDP
  EcnSettings ecn;
  FlowControl flow_control = FlowControl::kNone;
  bool link_retry = false;
  double alpha = 0.125;  // of a shared buffer's dynamic threshold
  PfcSettings pfc;
  DlbSettings dlb;
  RoutingSettings routing;
  SchedulerSettings scheduler;
  CellSettings cell;
  ContainerSettings container;
};

}  // namespace weft::fabric
