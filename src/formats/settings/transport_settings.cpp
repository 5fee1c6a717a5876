// [transport].
#include "core/ev.h"
#include "formats/settings/sections.h"

namespace weft::formats {
namespace {

using sim::CongestionControl;
using sim::IpVersion;
using sim::TransportKind;

constexpr std::uint32_t kMaxEvs = 4096;
constexpr std::uint32_t kEvValues = Ev::kMaxPaths * kMaxPlanes;

void declare_mrc(Settings& settings, sim::TransportSettings& transport) {
  settings.add("transport.srh", transport.srh, boolean(),
               "Add a segment routing header even where the path fits in the address");
  settings.add("transport.linear_retries", transport.linear_retries, whole(0, 7),
               "Retries that each wait one timeout");
  settings.add("transport.exponential_retries", transport.exponential_retries, whole(0, 25),
               "Further retries, with the wait doubling; 25 means for ever");
  settings
      .add("transport.mpr", transport.mpr, whole(1, 255),
           "Maximum PSN range in flight, in units of 128 packets")
      .otherwise("32, more on long paths");
  settings.add("transport.max_immediates", transport.max_immediates, whole(1, 255),
               "Writes with Immediate in flight on a QP");
  settings.add("transport.sack_threshold", transport.sack_threshold, size(Bytes(), Bytes::mib(16)),
               "A SACK goes out when more than this has arrived");
  settings.add("transport.evs", transport.evs, whole(1, kMaxEvs),
               "A QP's active entropy values (EVs), over all planes");
  settings
      .add("transport.min_active_evs", transport.min_active_evs, whole(1, kMaxEvs),
           "Losses retire no EV below this many")
      .otherwise("`evs` / 32, at least 1");
  settings.add("transport.denied_planes", transport.denied_planes,
               list_of(whole(0, kMaxPlanes - 1), 0, kMaxPlanes), "Planes that no NIC uses");
  settings.add("transport.denied_evs", transport.denied_evs, list_of(whole(0, kEvValues - 1), 0, kEvValues),
               "EVs that no NIC uses, each 8 x path + plane");
}

void declare_nscc(Settings& settings, sim::NsccSettings& nscc) {
  const auto delay = duration(Time::ns(1), Time::seconds(2));
  settings.add("transport.nscc.base_rtt", nscc.base_rtt, delay, "The round trip without queues")
      .otherwise("that of a full packet over the longest path");
  settings
      .add("transport.nscc.target_delay", nscc.target_delay, delay, "The queueing delay that senders aim for")
      .otherwise("0.75 `base_rtt` with trimming, else `base_rtt`");
  settings
      .add("transport.nscc.max_window", nscc.max_window, size(Bytes(256), kMaxTransfer),
           "The largest congestion window")
      .otherwise("1.5 BDP");
  settings.add("transport.nscc.gamma", nscc.gamma, fraction(),
               "How strongly delay above the target shrinks the window");
  settings.add("transport.nscc.max_md_jump", nscc.max_md_jump, fraction(),
               "The least share of the window that one decrease leaves");
  settings.add("transport.nscc.quick_adapt", nscc.quick_adapt, boolean(),
               "Under heavy congestion, set the window to what was delivered");
  settings.add("transport.nscc.qa_gate", nscc.qa_gate, whole(0, 8),
               "Quick adapt acts only below `max_window` / 2^`qa_gate` delivered");
}

}  // namespace

void declare_transport(Settings& settings, sim::TransportSettings& transport) {
  settings.add("transport.kind", transport.kind, choice<TransportKind>({{"mrc", TransportKind::kMrc}}),
               "The protocol between NICs");
  settings.add(
      "transport.congestion_control", transport.congestion_control,
      choice<CongestionControl>({{"nscc", CongestionControl::kNscc}, {"none", CongestionControl::kNone}}),
      "What limits a sender");
  settings.add("transport.mtu", transport.mtu, power_of_two_size(Bytes(256), Bytes(4096)),
               "The payload of a full packet");
  settings
      .add("transport.ip", transport.ip,
           choice<IpVersion>({{"ipv6", IpVersion::kIpv6}, {"ipv4", IpVersion::kIpv4}}),
           "The packet's own IP header, inside any SRv6 header")
      .otherwise("ipv6");
  settings
      .add("transport.timeout", transport.timeout, duration(Time::us(1), Time::seconds(10)),
           "The retransmission timeout")
      .otherwise("the least 1.024 us x 2^k that outlasts full queues");
  settings.add("transport.first_psn", transport.first_psn, whole(0, (1U << 24U) - 1),
               "A connection's first packet sequence number");
  declare_mrc(settings, transport);
  declare_nscc(settings, transport.nscc);
}

}  // namespace weft::formats
