// [switching].
#include "formats/settings/sections.h"

namespace weft::formats {

using fabric::SwitchingKind;

void declare_switching(Settings& settings, fabric::SwitchingSettings& switching) {
  const auto queue = size(Bytes(1), kMaxQueue);
  const auto threshold = size(Bytes(), kMaxQueue);
  settings.add("switching.kind", switching.kind,
               choice<SwitchingKind>({{"srv6", SwitchingKind::kSrv6},
                                      {"structured", SwitchingKind::kStructured},
                                      {"ecmp", SwitchingKind::kEcmp}}),
               "How a switch picks the port: by static uSID tables, from bit fields of the EV, or by a hash");
  settings.add("switching.trimming", switching.trimming, boolean(),
               "Cut a packet that finds its queue full to its headers, instead of dropping it");
  settings
      .add("switching.data_queue", switching.data_queue, queue,
           "A data packet that finds this much queued is trimmed or dropped")
      .otherwise("1 BDP with trimming, else 5");
  settings.add("switching.last_hop_queue", switching.last_hop_queue, queue, "The same towards a NIC")
      .otherwise("1.5 `data_queue` with trimming, else `data_queue`");
  settings
      .add("switching.priority_queue", switching.priority_queue, queue,
           "The queue for control packets, and again for trimmed ones")
      .otherwise("4 BDP");

  fabric::EcnSettings& ecn = switching.ecn;
  settings.add("switching.ecn.enabled", ecn.enabled, boolean(), "Mark packets that leave a long queue");
  settings.add("switching.ecn.last_hop", ecn.last_hop, boolean(), "Mark towards a NIC too");
  settings.add("switching.ecn.kmin", ecn.kmin, threshold, "The queue above which marking starts")
      .otherwise("0.2 BDP");
  settings.add("switching.ecn.kmax", ecn.kmax, threshold, "The queue above which every packet is marked")
      .otherwise("0.8 BDP");
  settings.add("switching.ecn.pmax", ecn.pmax, fraction(), "The probability of a mark at `kmax`")
      .otherwise("1");
}

}  // namespace weft::formats
