// [transport].
#include "app/formats/settings/conditions.h"
#include "app/formats/settings/sections.h"
#include "core/ev.h"
#include "network/roce/config.h"
#include "sim/scenario/congestion_settings.h"

namespace weft::formats {
namespace {

using sim::IpVersion;
using sim::TransportKind;

constexpr std::uint32_t kEvValues = Ev::kMaxPaths * kMaxPlanes;

congestion::Config controller_of(const sim::Scenario& scenario) {
  return sim::controller_defaults(scenario, scenario.cluster.nic_rate);
}

constexpr Condition kWithIp{"without transport.infiniband",
                            [](const sim::Scenario& scenario) { return !scenario.transport.infiniband; }};
constexpr Condition kWithBaseRtt{"with MRC or a congestion window", sim::uses_base_rtt};
constexpr Condition kWithWindow{"with a congestion window, such as NSCC's, or with credits", sim::has_window};
constexpr Condition kWithTargetDelay{
    "with a congestion window and no rate, as in NSCC", [](const sim::Scenario& scenario) {
      return controller_of(scenario).gives_window && !controller_of(scenario).gives_rate;
    }};
constexpr Condition kWithNscc{
    R"(with transport.congestion_control = "nscc" or "nscc+rccc")", [](const sim::Scenario& scenario) {
      const std::optional<std::string>& name = scenario.transport.congestion_control;
      return name == congestion::kNscc || name == congestion::kNsccWithRccc;
    }};
constexpr Condition kWithEvSet{"with transport.path_selection = \"ev-set\"",
                               [](const sim::Scenario& scenario) { return scenario.transport.has_ev_set(); }};
constexpr Condition kWithQuickAdapt{
    "with transport.nscc.quick_adapt = true",
    [](const sim::Scenario& scenario) { return scenario.transport.nscc.quick_adapt; }};
constexpr Condition kOutOfOrder{"with transport.out_of_order = true", [](const sim::Scenario& scenario) {
                                  return scenario.transport.out_of_order;
                                }};
constexpr Condition kWithDcqcn{
    "with DCQCN", [](const sim::Scenario& scenario) { return controller_of(scenario).is_dcqcn(); }};
constexpr Condition kWithDecreasePeriod{
    "with transport.congestion_control = \"dcqcn\"",
    [](const sim::Scenario& scenario) { return controller_of(scenario).dcqcn.decrease_period != Time(); }};

void declare_mrc(Settings& settings, sim::TransportSettings& transport) {
  settings.add("transport.ultra_ethernet", transport.ultra_ethernet, boolean(),
               "MRC: [Ultra Ethernet's](transports.md#ultra-ethernet) headers in place of its own");
  settings.add("transport.path_selection", transport.path_selection, name_among(mrc::selector_types()),
               "MRC: how a packet gets its path: from a set of EVs that are probed and retired, by REPS, or "
               "at random");
  settings.add("transport.srh", transport.srh, boolean(),
               "MRC: add a segment routing header even where the path fits in the address");
  settings.add("transport.tail_packets", transport.tail_packets, whole(0, 1'000'000),
               "MRC: a lost packet is resent quickly only if its message, or what is posted behind it, has "
               "more packets than this");
  settings.add("transport.tail_wait", transport.tail_wait, duration(Time(), Time::seconds(1)),
               "MRC: how long any other lost packet waits for its resend");
  settings.add("transport.linear_retries", transport.linear_retries, whole(0, 7),
               "MRC: retries that each wait one timeout");
  settings.add("transport.exponential_retries", transport.exponential_retries, whole(0, 25),
               "MRC: further retries, with the wait doubling; 25 means for ever");
  settings
      .add("transport.mpr", transport.mpr, whole(1, 255),
           "MRC: maximum PSN range in flight, in units of 128 packets")
      .otherwise("32, more on long paths");
  settings.add("transport.max_immediates", transport.max_immediates, whole(1, 255),
               "MRC: Writes with Immediate in flight on a QP");
  settings
      .add("transport.sack_threshold", transport.sack_threshold, size(Bytes(), Bytes::mib(16)),
           "MRC: a SACK goes out when more than this has arrived")
      .otherwise("`16KiB`, or 0 with REPS, TIMELY, Swift and DCTCP");
  settings
      .add("transport.evs", transport.evs, whole(1, sim::kMaxEvs),
           "MRC: a QP's active entropy values (EVs), rounded to equally many in each plane")
      .otherwise(fmt::format("`{}` in an EV set, else {}", sim::kUsualEvs, sim::kMaxEvs));
  settings
      .add("transport.min_active_evs", transport.min_active_evs, whole(1, sim::kMaxEvs),
           "MRC: losses retire no EV below this many")
      .otherwise("`evs` / 32, at least 1")
      .only(kWithEvSet);
  settings.add("transport.denied_planes", transport.denied_planes,
               list_of(whole(0, kMaxPlanes - 1), 0, kMaxPlanes), "MRC: planes that no NIC uses");
  settings
      .add("transport.denied_evs", transport.denied_evs, list_of(whole(0, kEvValues - 1), 0, kEvValues),
           "MRC: EVs that no NIC uses, each 8 x path + plane")
      .only(kWithEvSet);
}

void declare_nscc(Settings& settings, sim::NsccSettings& nscc) {
  const auto delay = duration(Time::ns(1), Time::seconds(2));
  settings.add("transport.nscc.base_rtt", nscc.base_rtt, delay, "The round trip without queues")
      .otherwise("that of a full packet over the longest path; in DDC and GSE, with the wait for a grant")
      .only(kWithBaseRtt);
  settings
      .add("transport.nscc.target_delay", nscc.target_delay, delay, "The queueing delay that senders aim for")
      .otherwise("0.75 `base_rtt` with trimming, else `base_rtt`")
      .only(kWithTargetDelay);
  settings
      .add("transport.nscc.max_window", nscc.max_window, size(Bytes(256), kMaxTransfer),
           "The largest congestion window, and the most credit that a sender holds")
      .otherwise("1.5 BDP, or 1 with HPCC and DCTCP")
      .only(kWithWindow);
  settings
      .add("transport.nscc.gamma", nscc.gamma, fraction(),
           "How strongly delay above the target shrinks the window")
      .only(kWithNscc);
  settings
      .add("transport.nscc.max_md_jump", nscc.max_md_jump, fraction(),
           "The least share of the window that one decrease leaves")
      .only(kWithNscc);
  settings
      .add("transport.nscc.quick_adapt", nscc.quick_adapt, boolean(),
           "Under heavy congestion, set the window to what was delivered")
      .only(kWithNscc);
  settings
      .add("transport.nscc.qa_gate", nscc.qa_gate, whole(0, 8),
           "Quick adapt acts only below `max_window` / 2^`qa_gate` delivered")
      .only(kWithNscc)
      .only(kWithQuickAdapt);
}

void declare_roce(Settings& settings, sim::TransportSettings& transport) {
  settings.add("transport.qps", transport.qps, whole(1, 256),
               "RoCE: QPs among which a flow is divided, and which take the pieces of a collective in turn");
  settings.add("transport.qp_cost", transport.qp_cost, duration(Time(), Time::ms(1)),
               "RoCE: how long a port stands idle when it turns from one QP to another");
  settings
      .add("transport.ack_interval", transport.ack_interval, whole(1, 1024),
           "RoCE: packets from one request for an ACK to the next")
      .otherwise("`16`, or 1 with HPCC, TIMELY, Swift and DCTCP");
  settings.add("transport.double_timeout", transport.double_timeout, boolean(),
               "RoCE: double the timeout after every 8 expiries, and halve it again with progress");
  settings
      .add("transport.max_timeout", transport.max_timeout, duration(Time::us(1), Time::seconds(3600)),
           "RoCE: the timeout doubles up to this")
      .otherwise("4.3 s, as NCCL sets it");
  settings.add("transport.give_up_after", transport.give_up_after, duration(Time::us(1), Time::seconds(3600)),
               "RoCE: after this long without progress a QP tries once more, and then fails");
  settings.add("transport.out_of_order", transport.out_of_order, boolean(),
               "RoCE: place packets in any order and resend selectively, instead of going back");
}

void declare_reordering(Settings& settings, sim::TransportSettings& transport) {
  settings
      .add("transport.reorder_window", transport.reorder_window, whole(1, roce::kMaxWindow),
           "RoCE, out of order: packets that may be unacknowledged")
      .otherwise("1,024, more on long paths")
      .only(kOutOfOrder);
  settings
      .add("transport.gap_timeout", transport.gap_timeout, duration(Time::ns(1), Time::seconds(10)),
           "RoCE, out of order: how long a gap lasts before it is a loss")
      .otherwise("100 us, or what long paths and deep queues can take")
      .only(kOutOfOrder);
}

void declare_dcqcn(Settings& settings, sim::DcqcnSettings& dcqcn) {
  const auto add = [&](std::string_view key, auto& field, const auto& type,
                       std::string_view help) -> Setting& {
    return settings.add(fmt::format("transport.dcqcn.{}", key), field, type, help)
        .otherwise("the variant's, for the port's rate")
        .only(kWithDcqcn)
        .only(kWithEcn);
  };
  const auto period = duration(Time::ns(100), Time::seconds(1));
  const auto step = rate(Rate::bps(1000));
  add("g", dcqcn.g, real(1e-6, 1), "The weight of one period in alpha");
  add("cnp_interval", dcqcn.cnp_interval, duration(Time(), Time::seconds(1)),
      "The least time between a QP's CNPs");
  add("alpha_period", dcqcn.alpha_period, period, "The time between updates of alpha");
  add("decrease_period", dcqcn.decrease_period, period, "The least time between cuts; not in dcqcn-published")
      .only(kWithDecreasePeriod);
  add("increase_period", dcqcn.increase_period, period, "The time between increases");
  add("byte_counter", dcqcn.byte_counter, size(Bytes::kib(1)), "The bytes between increases");
  add("fast_recovery_steps", dcqcn.fast_recovery_steps, whole(0, 100),
      "Increases that only close in on the target (F)");
  add("additive_step", dcqcn.additive_step, step, "By how much an additive increase raises the target");
  add("hyper_step", dcqcn.hyper_step, step, "By how much a hyper increase raises the target");
  add("min_rate", dcqcn.min_rate, step, "No cut goes below this");
}

}  // namespace

void declare_transport(Settings& settings, sim::TransportSettings& transport) {
  settings.add("transport.kind", transport.kind,
               choice<TransportKind>({{"mrc", TransportKind::kMrc}, {"roce", TransportKind::kRoce}}),
               "The protocol between NICs");
  settings
      .add("transport.congestion_control", transport.congestion_control,
           name_among(congestion::controller_types()), "What limits a sender")
      .otherwise("nscc with MRC, dcqcn with RoCE");
  settings.add("transport.mtu", transport.mtu, power_of_two_size(Bytes(256), Bytes(4096)),
               "The payload of a full packet");
  settings
      .add("transport.ip", transport.ip,
           choice<IpVersion>({{"ipv6", IpVersion::kIpv6}, {"ipv4", IpVersion::kIpv4}}),
           "The packet's own IP header, inside any SRv6 header")
      .otherwise("ipv6 with MRC, ipv4 with RoCE and Ultra Ethernet")
      .only(kWithIp);
  settings
      .add("transport.timeout", transport.timeout, duration(Time::us(1), Time::seconds(10)),
           "The retransmission timeout")
      .otherwise(
          "MRC: the least 1.024 us x 2^k that outlasts full queues, and longer round trips lengthen it. "
          "RoCE: 16 ms, or what long paths and deep "
          "queues can take");
  settings.add("transport.first_psn", transport.first_psn, whole(0, (1U << 24U) - 1),
               "A connection's first packet sequence number");
  settings.only(kWithMrc, [&] { declare_mrc(settings, transport); });
  declare_nscc(settings, transport.nscc);
  // MRC refuses it, and a design that is based on InfiniBand must be able to turn it off.
  settings.add("transport.infiniband", transport.infiniband, boolean(),
               "RoCE: InfiniBand's headers in place of Ethernet, IP and UDP");
  settings.only(kWithRoce, [&] { declare_roce(settings, transport); });
  settings
      .add("transport.adaptive_routing", transport.adaptive_routing, boolean(),
           "Mark data so that DLB may send it by any path")
      .otherwise("where `switching.kind` is dlb")
      .only(kWithDlb);
  settings.only(kWithRoce, [&] { declare_reordering(settings, transport); });
  declare_dcqcn(settings, transport.dcqcn);
}

}  // namespace weft::formats
