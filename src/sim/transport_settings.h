// How NICs send. An empty value is derived from the fabric.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/units.h"

namespace weft::sim {

enum class TransportKind : std::uint8_t { kMrc };
enum class CongestionControl : std::uint8_t { kNscc, kNone };
enum class IpVersion : std::uint8_t { kIpv6, kIpv4 };

// The parameters that the OCP controller API exposes. Defaults are those of UEC 1.0 section 3.6.13.
struct NsccSettings {
  std::optional<Time> base_rtt;      // the unloaded round trip of a full packet over the longest path
  std::optional<Time> target_delay;  // default 0.75 base_rtt with trimming, else base_rtt
  std::optional<Bytes> max_window;   // default 1.5 BDP
  double gamma = 0.8;
  double max_md_jump = 0.5;
  bool quick_adapt = true;
  std::uint32_t qa_gate = 3;  // 0 to 8
};

struct TransportSettings {
  TransportKind kind = TransportKind::kMrc;
  CongestionControl congestion_control = CongestionControl::kNscc;
  Bytes mtu = Bytes(4096);                 // payload of a full packet: 256, 512, 1024, 2048 or 4096
  std::optional<IpVersion> ip;             // of the packet itself, inside any SRv6 header; default IPv6
  bool srh = false;                        // add an SRH even where the path fits in the address
  std::optional<Time> timeout;             // default: the least 1.024 us x 2^k that outlasts full queues
  std::uint32_t linear_retries = 7;        // 0 to 7, each after one timeout
  std::uint32_t exponential_retries = 25;  // 0 to 25, with the wait doubling; 25 means for ever
  std::optional<std::uint32_t> mpr;     // 1 to 255, in units of 128 packets; default 32, more on long paths
  std::uint32_t max_immediates = 32;    // Writes with Immediate in flight on a QP
  Bytes sack_threshold = Bytes(16384);  // a SACK goes out when more than this has arrived
  std::uint32_t first_psn = 0;          // below 2^24
  std::uint32_t evs = 256;              // 1 to 4096: a QP's active EVs, over all planes
  std::optional<std::uint32_t>
      min_active_evs;  // losses retire no EV below this; default evs / 32, at least 1
  std::vector<std::uint32_t> denied_planes;
  std::vector<std::uint32_t> denied_evs;  // each 8 x path + plane, below 65536
  NsccSettings nscc;
};

}  // namespace weft::sim
