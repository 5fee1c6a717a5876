// [[fault]].
#include "app/formats/settings/sections.h"
#include "core/ev.h"
#include "core/text/text.h"

namespace weft::formats {
namespace {

using fabric::FaultKind;
using fabric::FaultSpec;
using Element = fabric::ElementOfGpu::Element;
using Which = fabric::LinkClass::Which;

Type<std::string> node_name() {
  Type<std::string> type = text("a name such as h3 or p0.t1.2");
  type.read = [read = type.read](const Value& value) { return lower_case(trim(read(value))); };
  return type;
}

// Leaves `member` alone, which is a setting of its own.
Type<fabric::NamedLink> link_ends(const fabric::NamedLink& link) {
  const auto ends = list_of(node_name(), 2, 2);
  const auto read = [ends, &link](const Value& value) {
    const std::vector<std::string> names = ends.read(value);
    return fabric::NamedLink{names[0], names[1], link.member};
  };
  return {R"(two names, as in ["h3", "p0.t0.0"])", read,
          [ends](const fabric::NamedLink& named) { return ends.write({named.one_end, named.other_end}); },
          ends.schema};
}

void declare_common(Settings& settings, FaultSpec& fault) {
  settings.add("at", fault.at, duration(),
               "When the fault starts. At 0 it has always been there, and routing has converged");
  settings.add("until", fault.until, duration(), "When it is repaired").otherwise("never");
}

template <FaultKind Kind>
void declare_kind(Settings& settings, FaultSpec& fault) {
  fault.kind = Kind;
  if (Kind == FaultKind::kLoss || Kind == FaultKind::kCorrupt) {
    settings.add("probability", fault.probability, fraction(), "For each packet, in each direction")
        .otherwise("give this or `bit_error_rate`");
    settings
        .add("bit_error_rate", fault.bit_error_rate, fraction(),
             "For each bit on the wire, so that long packets are hit more often")
        .otherwise("give this or `probability`");
  }
  if (Kind == FaultKind::kSlow) settings.add("rate", fault.rate, rate(), "The rate that is left").required();
  if (Kind == FaultKind::kStraggler)
    settings.add("slowdown", fault.slowdown, real(1, 1000), "How many times as long its compute takes")
        .required();
  if (Kind == FaultKind::kFlap) {
    const auto span = duration(Time::ns(100));
    settings.add("down_for", fault.down_for, span, "How long a link is down each time").required();
    settings.add("every", fault.every, span, "The period").required();
  }
}

void declare_link(Settings& settings, FaultSpec& fault) {
  auto& link = hold<fabric::NamedLink>(fault.target);
  settings.add("link", link, link_ends(link), "The cables between two nodes").required();
  settings
      .add("member", link.member, whole(0, topology::kMaxSwitchPorts - 1), "One of parallel cables, from 0")
      .otherwise("all of them");
}

void declare_switch(Settings& settings, FaultSpec& fault) {
  settings.add("switch", hold<fabric::NamedSwitch>(fault.target).name, node_name(), "Every link of a switch")
      .required();
}

void declare_gpu(Settings& settings, FaultSpec& fault) {
  settings.add("gpu", hold<fabric::NamedGpu>(fault.target).gpu, gpu(), "The GPU of a straggler").required();
}

void declare_plane(Settings& settings, FaultSpec& fault) {
  settings
      .add("plane", hold<fabric::WholePlane>(fault.target).plane, whole(0, kMaxPlanes - 1),
           "Every link of a plane")
      .required();
}

Record<FaultSpec>::Form element_form(std::string_view key, Element element, std::string_view help) {
  return {{key}, [=](Settings& settings, FaultSpec& fault) {
            auto& target = hold<fabric::ElementOfGpu>(fault.target);
            target.element = element;
            settings.add(key, target.gpu, gpu(), help).required();
          }};
}

void declare_links(Settings& settings, FaultSpec& fault) {
  auto& links = hold<fabric::LinkClass>(fault.target);
  settings
      .add("links", links.which,
           choice<Which>({{"host", Which::kHost}, {"fabric", Which::kFabric}, {"all", Which::kAll}}),
           "The links of NICs, those between switches, or both")
      .required();
  settings.add("count", links.count, whole(0, 1U << 30U), "Only this many of them, drawn by the seed")
      .otherwise("all");
  settings.add("fraction", links.fraction, fraction(), "Only this share of them, drawn by the seed")
      .otherwise("all");
}

}  // namespace

const Record<FaultSpec>& fault_record() {
  static const Record<FaultSpec> record{
      "fault",
      declare_common,
      {{
           {{"kind", "down", "The link is dead, and both ends notice"}, declare_kind<FaultKind::kDown>},
           {{"kind", "blackhole", "The link is dead, and nobody notices"},
            declare_kind<FaultKind::kBlackhole>},
           {{"kind", "loss", "Packets are lost at random"}, declare_kind<FaultKind::kLoss>},
           {{"kind", "corrupt", "Packets are damaged at random"}, declare_kind<FaultKind::kCorrupt>},
           {{"kind", "slow", "The link runs at a lower rate"}, declare_kind<FaultKind::kSlow>},
           {{"kind", "flap", "Each link goes down and up, at its own phase"}, declare_kind<FaultKind::kFlap>},
           {{"kind", "straggler", "A GPU computes more slowly"}, declare_kind<FaultKind::kStraggler>},
       },
       {
           {{"link"}, declare_link},
           {{"switch"}, declare_switch},
           {{"plane"}, declare_plane},
           element_form("nic_link_of", Element::kNicLink, "The first link of this GPU's NIC"),
           element_form("module_of", Element::kModule,
                        "The optical module of this GPU's NIC, with every link in it"),
           element_form("leaf_of", Element::kLeaf, "The first leaf that this GPU's traffic uses"),
           element_form("uplink_of", Element::kUplink,
                        "The first uplink of a leaf that this GPU's traffic uses"),
           element_form("spine_of", Element::kSpine, "The first spine that this GPU's traffic uses"),
           {{"links"}, declare_links},
           {{"gpu"}, declare_gpu},
       }}};
  return record;
}

}  // namespace weft::formats
