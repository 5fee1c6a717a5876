// [switching].
#include "formats/settings/sections.h"

namespace weft::formats {

using fabric::DlbGrading;
using fabric::DlbUnit;
using fabric::FlowControl;
using fabric::SwitchingKind;

namespace {

void declare_flow_control(Settings& settings, fabric::SwitchingSettings& switching) {
  settings.add(
      "switching.flow_control", switching.flow_control,
      choice<FlowControl>(
          {{"none", FlowControl::kNone}, {"pfc", FlowControl::kPfc}, {"credit", FlowControl::kCredit}}),
      "What keeps a neighbour from overrunning a switch's buffer");
  settings.add("switching.alpha", switching.alpha, real(1.0 / 1024, 1024),
               "One queue or port may hold this many times the free shared buffer");
  settings
      .add("switching.pfc.headroom", switching.pfc.headroom, size(Bytes(), kMaxQueue),
           "What a port reserves for packets that still come after it pauses")
      .otherwise("computed from the link's rate and delay");
  settings.add("switching.pfc.watchdog", switching.pfc.watchdog, boolean(),
               "Drop the data of a port that is held up too long");
  settings.add("switching.pfc.watchdog_time", switching.pfc.watchdog_time,
               duration(Time::us(1), Time::seconds(60)),
               "How long is too long, and for how long the port then drops");
}

void declare_dlb(Settings& settings, fabric::DlbSettings& dlb) {
  settings.add("switching.dlb.unit", dlb.unit,
               choice<DlbUnit>({{"packet", DlbUnit::kPacket}, {"flowlet", DlbUnit::kFlowlet}}),
               "What DLB chooses a port for");
  settings.add("switching.dlb.grading", dlb.grading,
               choice<DlbGrading>({{"instant", DlbGrading::kInstant}, {"sampled", DlbGrading::kSampled}}),
               "Whether it reads the queues as they are, or eight bands of averaged samples");
  settings.add("switching.dlb.resolution", dlb.resolution, size(Bytes(1), Bytes::mib(64)),
               "Queues are graded in steps of this size");
  settings.add("switching.dlb.sample_period", dlb.sample_period, duration(Time::ns(100), Time::seconds(1)),
               "The time between samples");
  settings.add("switching.dlb.flowlet_gap", dlb.flowlet_gap, duration(Time(), Time::seconds(1)),
               "The silence after which a flow may change its port");
  settings.add("switching.dlb.flowlet_entries", dlb.flowlet_entries, whole(1, 65536),
               "Entries in a switch's table of flowlets");
}

void declare_routing(Settings& settings, fabric::RoutingSettings& routing) {
  const auto delay = duration(Time(), Time::seconds(600));
  settings
      .add("switching.routing.local_repair", routing.local_repair, delay,
           "RoCE: until a switch stops using its own dead port")
      .otherwise("10 ms, or 10 us with DLB");
  settings.add("switching.routing.convergence", routing.convergence, delay,
               "RoCE: until every switch routes round a link that is down");
  settings.add("switching.routing.silent_convergence", routing.silent_convergence, delay,
               "RoCE: the same for a black hole");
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
  settings.add("switching.shared_hash", switching.shared_hash, boolean(),
               "Every switch hashes alike, which polarises traffic");
  settings
      .add("switching.trimming", switching.trimming, boolean(),
           "Cut a packet that finds its queue full to its headers, instead of dropping it")
      .otherwise("with MRC");
  settings
      .add("switching.data_queue", switching.data_queue, queue,
           "MRC: a data packet that finds this much queued is trimmed or dropped")
      .otherwise("1 BDP with trimming, else 5");
  settings.add("switching.last_hop_queue", switching.last_hop_queue, queue, "MRC: the same towards a NIC")
      .otherwise("1.5 `data_queue` with trimming, else `data_queue`");
  settings
      .add("switching.priority_queue", switching.priority_queue, queue,
           "MRC: the queue for control packets, and again for trimmed ones")
      .otherwise("4 BDP");

  fabric::EcnSettings& ecn = switching.ecn;
  settings.add("switching.ecn.enabled", ecn.enabled, boolean(), "Mark packets in a long queue");
  settings.add("switching.ecn.last_hop", ecn.last_hop, boolean(), "Mark towards a NIC too")
      .otherwise("with RoCE");
  settings
      .add("switching.ecn.on_arrival", ecn.on_arrival, boolean(),
           "Mark a packet as it joins a queue, not as it leaves, which signals later")
      .otherwise("with `dcqcn-published`, as in its paper");
  settings.add("switching.ecn.kmin", ecn.kmin, threshold, "The queue above which marking starts")
      .otherwise("MRC: 0.2 BDP. RoCE: what its DCQCN expects");
  settings.add("switching.ecn.kmax", ecn.kmax, threshold, "The queue above which every packet is marked")
      .otherwise("MRC: 0.8 BDP. RoCE: what its DCQCN expects");
  settings.add("switching.ecn.pmax", ecn.pmax, fraction(), "The probability of a mark at `kmax`")
      .otherwise("MRC: 1. RoCE: what its DCQCN expects");
  declare_flow_control(settings, switching);
  declare_dlb(settings, switching.dlb);
  declare_routing(settings, switching.routing);
  declare_scheduling(settings, switching);
}

}  // namespace weft::formats
