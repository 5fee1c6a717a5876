// How NICs send. An empty value is derived from the fabric.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/units.h"
#include "network/mrc/path_selector.h"

namespace weft::sim {

enum class TransportKind : std::uint8_t { kMrc, kRoce };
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

  bool operator==(const NsccSettings&) const = default;
};

// The defaults are those of the controller, for the rate of a NIC's port.
struct DcqcnSettings {
  std::optional<double> g;
  std::optional<Time> cnp_interval;
  std::optional<Time> alpha_period;
  std::optional<Time> decrease_period;
  std::optional<Time> increase_period;
  std::optional<Bytes> byte_counter;
  std::optional<std::uint32_t> fast_recovery_steps;
  std::optional<Rate> additive_step;
  std::optional<Rate> hyper_step;
  std::optional<Rate> min_rate;

  bool operator==(const DcqcnSettings&) const = default;
};

inline constexpr std::uint32_t kUsualEvs = 256;
inline constexpr std::uint32_t kMaxEvs = 4096;

// app/formats/settings/transport_settings.cpp gives each one's meaning, range and default.
struct TransportSettings {
  TransportKind kind = TransportKind::kMrc;
  std::optional<std::string> congestion_control;
  Bytes mtu = Bytes(4096);
  std::optional<IpVersion> ip;
  std::optional<Time> timeout;
  std::uint32_t first_psn = 0;
  std::optional<bool> adaptive_routing;
  NsccSettings nscc;
  DcqcnSettings dcqcn;

  // MRC
  bool srh = false;
  // These two are fitted to figure 16 of the MRC paper. The wait is the specification's timeout for k = 8.
  std::uint32_t tail_packets = 512;
  Time tail_wait = Time::ns(262'144);
  std::uint32_t linear_retries = 7;
  std::uint32_t exponential_retries = 25;
  std::optional<std::uint32_t> mpr;
  std::uint32_t max_immediates = 32;
  std::optional<Bytes> sack_threshold;
  bool ultra_ethernet = false;
  std::string path_selection = std::string(mrc::kEvSet);
  std::optional<std::uint32_t> evs;
  std::optional<std::uint32_t> min_active_evs;
  std::vector<std::uint32_t> denied_planes;
  std::vector<std::uint32_t> denied_evs;

  // RoCE
  bool infiniband = false;
  std::uint32_t qps = 1;
  Time qp_cost;
  std::optional<std::uint32_t> ack_interval;
  bool double_timeout = true;
  std::optional<Time> max_timeout;
  Time give_up_after = Time::seconds(30);
  bool out_of_order = false;
  std::optional<std::uint32_t> reorder_window;
  std::optional<Time> gap_timeout;

  bool has_ev_set() const { return path_selection == mrc::kEvSet; }
};

}  // namespace weft::sim
