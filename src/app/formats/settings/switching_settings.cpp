// [switching].
#include "app/formats/settings/conditions.h"
#include "app/formats/settings/sections.h"
#include "network/fabric/packet/port_picker.h"
#include "sim/scenario/transport_traits.h"

namespace weft::formats {

using fabric::DlbUnit;
using fabric::FlowControl;
using fabric::SwitchingKind;

namespace {

constexpr Condition kWithHashes{"where switches hash", [](const sim::Scenario& scenario) {
                                  return scenario.switching.kind != SwitchingKind::kSrv6 &&
                                         scenario.switching.kind != SwitchingKind::kStructured &&
                                         scenario.switching.kind != SwitchingKind::kCell;
                                }};
constexpr Condition kUnscheduled{"outside DDC and GSE", [](const sim::Scenario& scenario) {
                                   return !fabric::is_scheduled(scenario.switching.kind);
                                 }};
constexpr Condition kWithPortQueues{"with MRC and no flow control", [](const sim::Scenario& scenario) {
                                      return sim::has_port_queues(scenario);
                                    }};
// A transport that handles no trims refuses the setting, so there it is never ignored.
constexpr Condition kWhereTrimmingActs{"without flow control", [](const sim::Scenario& scenario) {
                                         return sim::has_port_queues(scenario) ||
                                                !sim::traits_of(scenario.transport.kind).handles_trims;
                                       }};
constexpr Condition kWithRoutingProtocol{"with RoCE, DLB, or ECMP without an EV set",
                                         sim::runs_routing_protocol};
constexpr Condition kWithFlowControl{
    R"(with switching.flow_control = "pfc" or "credit", or a lossless class)", sim::has_flow_control};
constexpr Condition kWithoutCredits{
    R"(with switching.flow_control = "none" or "pfc")", [](const sim::Scenario& scenario) {
      return sim::classes_where(scenario, [&](ClassId id) {
               return sim::flow_control_of(scenario, id) != FlowControl::kCredit;
             }) != 0;
    }};
constexpr Condition kWithWatchdog{"with switching.pfc.watchdog = true", [](const sim::Scenario& scenario) {
                                    return scenario.switching.pfc.watchdog;
                                  }};
constexpr Condition kWithAdaptivePackets{
    "with transport.adaptive_routing = true",
    [](const sim::Scenario& scenario) { return scenario.transport.adaptive_routing.value_or(false); }};
constexpr Condition kWithSamples{
    "with switching.dlb.grading = \"sampled\"",
    [](const sim::Scenario& scenario) { return scenario.switching.dlb.grading == fabric::kSampledGrading; }};
constexpr Condition kWithFlowlets{"with switching.dlb.unit = \"flowlet\"", [](const sim::Scenario& scenario) {
                                    return scenario.switching.dlb.unit == DlbUnit::kFlowlet;
                                  }};

void declare_flow_control(Settings& settings, fabric::SwitchingSettings& switching) {
  settings.add(
      "switching.flow_control", switching.flow_control,
      choice<FlowControl>(
          {{"none", FlowControl::kNone}, {"pfc", FlowControl::kPfc}, {"credit", FlowControl::kCredit}}),
      "What keeps a neighbour from overrunning a switch's buffer");
  settings
      .add("switching.alpha", switching.alpha, real(1.0 / 1024, 1024),
           "One queue or port may hold this many times the free shared buffer. With MRC and no flow control "
           "it also caps the default sizes of queues")
      .only(kWithoutCredits);
  settings
      .add("switching.pfc.headroom", switching.pfc.headroom, size(Bytes(), kMaxQueue),
           "What a port reserves for packets that still come after it pauses")
      .otherwise("computed from the link's rate and delay")
      .only(kWithPfc);
  settings
      .add("switching.pfc.watchdog", switching.pfc.watchdog, boolean(),
           "Drop the data of a port that is held up too long")
      .only(kUnscheduled)
      .only(kWithFlowControl);
  settings
      .add("switching.pfc.watchdog_time", switching.pfc.watchdog_time,
           duration(Time::us(1), Time::seconds(60)),
           "How long is too long, and for how long the port then drops")
      .only(kUnscheduled)
      .only(kWithFlowControl)
      .only(kWithWatchdog);
}

void declare_dlb(Settings& settings, fabric::DlbSettings& dlb) {
  settings.add("switching.dlb.unit", dlb.unit,
               choice<DlbUnit>({{"packet", DlbUnit::kPacket}, {"flowlet", DlbUnit::kFlowlet}}),
               "What DLB chooses a port for");
  settings.add("switching.dlb.grading", dlb.grading, name_among(fabric::picker_types()),
               "Whether it reads the queues as they are, or eight bands of averaged samples");
  settings.add("switching.dlb.resolution", dlb.resolution, size(Bytes(1), Bytes::mib(64)),
               "Queues are graded in steps of this size");
  settings
      .add("switching.dlb.sample_period", dlb.sample_period, duration(Time::ns(100), Time::seconds(1)),
           "The time between samples")
      .only(kWithSamples);
  settings
      .add("switching.dlb.flowlet_gap", dlb.flowlet_gap, duration(Time(), Time::seconds(1)),
           "The silence after which a flow may change its port")
      .only(kWithFlowlets);
  settings
      .add("switching.dlb.flowlet_entries", dlb.flowlet_entries, whole(1, 65536),
           "Entries in a switch's table of flowlets")
      .only(kWithFlowlets);
}

void declare_routing(Settings& settings, fabric::RoutingSettings& routing) {
  const auto delay = duration(Time(), Time::seconds(600));
  settings
      .add("switching.routing.local_repair", routing.local_repair, delay,
           "Until a switch stops using its own dead port")
      .otherwise("10 ms, or 10 us with DLB");
  settings.add("switching.routing.convergence", routing.convergence, delay,
               "Until every switch routes round a link that is down");
  settings.add("switching.routing.silent_convergence", routing.silent_convergence, delay,
               "The same for a black hole");
}

}  // namespace

void declare_switching(Settings& settings, fabric::SwitchingSettings& switching) {
  const auto queue = size(Bytes(1), kMaxQueue);
  const auto threshold = size(Bytes(), kMaxQueue);
  settings.add("switching.kind", switching.kind,
               choice<SwitchingKind>({{"srv6", SwitchingKind::kSrv6},
                                      {"structured", SwitchingKind::kStructured},
                                      {"ecmp", SwitchingKind::kEcmp},
                                      {"dlb", SwitchingKind::kDlb},
                                      {"cell", SwitchingKind::kCell},
                                      {"container", SwitchingKind::kContainer}}),
               "How a switch picks the port: by static uSID tables, from bit fields of the EV, by a hash, by "
               "load, or as [DDC](ddc.md) or [GSE](gse.md) does");
  settings
      .add("switching.shared_hash", switching.shared_hash, boolean(),
           "Every switch hashes alike, which polarises traffic")
      .only(kWithHashes);
  settings
      .add("switching.trimming", switching.trimming, boolean(),
           "Cut a packet that finds its queue full to its headers, instead of dropping it")
      .otherwise("with MRC")
      .only(kWhereTrimmingActs);
  settings
      .add("switching.data_queue", switching.data_queue, queue,
           "A data packet that finds this much queued is trimmed or dropped")
      .otherwise("1 BDP with trimming, else 5")
      .only(kWithPortQueues);
  settings.add("switching.last_hop_queue", switching.last_hop_queue, queue, "The same towards a NIC")
      .otherwise("1.5 `data_queue` with trimming, else `data_queue`")
      .only(kWithPortQueues);
  settings
      .add("switching.priority_queue", switching.priority_queue, queue,
           "The queue for control packets, and again for trimmed ones")
      .otherwise("4 BDP")
      .only(kWithPortQueues);

  fabric::EcnSettings& ecn = switching.ecn;
  settings.add("switching.ecn.enabled", ecn.enabled, boolean(), "Mark packets in a long queue");
  settings.add("switching.ecn.last_hop", ecn.last_hop, boolean(), "Mark towards a NIC too")
      .otherwise("with RoCE, DCQCN or flow control")
      .only(kUnscheduled)
      .only(kWithEcn);
  settings
      .add("switching.ecn.on_arrival", ecn.on_arrival, boolean(),
           "Mark a packet as it joins a queue, not as it leaves, which signals later")
      .otherwise("with `dcqcn-published`, as in its paper")
      .only(kUnscheduled)
      .only(kWithEcn);
  settings.add("switching.ecn.kmin", ecn.kmin, threshold, "The queue above which marking starts")
      .otherwise(
          "0.2 BDP with NSCC or with `data_queue`, and 1 BDP more in DDC and GSE; else what DCQCN expects")
      .only(kWithEcn);
  settings.add("switching.ecn.kmax", ecn.kmax, threshold, "The queue above which every packet is marked")
      .otherwise("likewise, with 0.8 BDP")
      .only(kWithEcn);
  settings.add("switching.ecn.pmax", ecn.pmax, fraction(), "The probability of a mark at `kmax`")
      .otherwise("1 with NSCC or with `data_queue`; else what DCQCN expects")
      .only(kWithEcn);
  declare_flow_control(settings, switching);
  settings.add("switching.link_retry", switching.link_retry, boolean(),
               "Every link [replays the frames](transports.md#link-level-retry) that it damages or loses");
  settings.only(kWithDlb,
                [&] { settings.only(kWithAdaptivePackets, [&] { declare_dlb(settings, switching.dlb); }); });
  settings.only(kUnscheduled, [&] {
    settings.only(kWithRoutingProtocol, [&] { declare_routing(settings, switching.routing); });
  });
  declare_scheduling(settings, switching);
}

}  // namespace weft::formats
