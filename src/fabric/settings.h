// How switches forward and queue. An empty size is derived from each link's bandwidth-delay product (BDP).
#pragma once

#include <cstdint>
#include <optional>

#include "core/units.h"

namespace weft::fabric {

enum class SwitchingKind : std::uint8_t {
  kSrv6,        // static uSID tables
  kStructured,  // each switch on the way up reads its uplink from the EV
  kEcmp,        // a hash of the addresses and the EV
};

struct EcnSettings {
  bool enabled = true;
  bool last_hop = false;       // MRC leaves it off, so that a mark means "choose another path"
  std::optional<Bytes> kmin;   // default 0.2 BDP
  std::optional<Bytes> kmax;   // default 0.8 BDP
  std::optional<double> pmax;  // the probability at kmax; default 1
};

struct SwitchingSettings {
  SwitchingKind kind = SwitchingKind::kSrv6;
  bool trimming = true;
  // A data packet that finds this much queued is trimmed or dropped. Default: 1 BDP with trimming, else 5.
  std::optional<Bytes> data_queue;
  std::optional<Bytes>
      last_hop_queue;  // the same towards a NIC. Default: 1.5 data_queue with trimming, else 1
  std::optional<Bytes> priority_queue;  // for control packets, and again for trimmed ones. Default 4 BDP
  EcnSettings ecn;
};

}  // namespace weft::fabric
