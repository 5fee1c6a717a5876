// [cluster] and [fabric].
#include "app/formats/settings/sections.h"
#include "core/ev.h"
#include "core/text/text.h"
#include "network/topology/sizing.h"

namespace weft::formats {

using topology::Affinity;
using topology::kMaxSwitchPorts;
using topology::kMaxTiers;
using topology::kRailPerGpu;
using topology::kRailsThatFit;
using topology::Placement;

namespace {

// Most of what a topology file overrides is reported as the file is read, and passes the conditions here.
bool file_fixes_fabric(const sim::Scenario& scenario) {
  return scenario.given_fabric && !scenario.fabric.rebuild;
}

bool has_scale_up(const sim::Scenario& scenario) {
  const auto* list = scenario.given<topology::LinkList>();
  return scenario.cluster.domain_size() > 1 || (list != nullptr && list->gpus_per_server);
}

bool plane_rate_gives_planes(const sim::Scenario& scenario) {
  return file_fixes_fabric(scenario) ||
         scenario.fabric.planes ==
             topology::count_planes(scenario.cluster.nic_rate, {.plane_rate = scenario.fabric.plane_rate});
}

constexpr Condition kWithScaleUp{"where cluster.gpus_per_server or scale_up_gpus is above 1", has_scale_up};
constexpr Condition kWithoutPlanes{"where fabric.planes is not set", plane_rate_gives_planes};
constexpr Condition kWithAffinity{"with cluster.placement = \"affinity\"", [](const sim::Scenario& scenario) {
                                    return scenario.cluster.placement == Placement::kAffinity;
                                  }};
constexpr Condition kWithSizedFabric{
    "where no topology file fixes the fabric",
    [](const sim::Scenario& scenario) { return !file_fixes_fabric(scenario); }};
constexpr Condition kWithUplinks{
    "with two tiers or more (see fabric.leaf_down)",
    [](const sim::Scenario& scenario) { return file_fixes_fabric(scenario) || scenario.fabric.tiers > 1U; }};

Type<std::uint32_t> rail_count() {
  static constexpr std::string_view kPerGpu = "per-gpu";
  static constexpr std::string_view kAuto = "auto";
  const Type<std::uint32_t> number = whole(1, 1024);
  const std::string description = fmt::format("{}, {} or {}", number.description, kPerGpu, kAuto);
  const auto read = [=](const Value& value) {
    if (value.kind == Value::Kind::kBoolean) return value.integer != 0 ? kRailPerGpu : 1U;
    if (equal_ignoring_case(trim(value.text), kPerGpu)) return kRailPerGpu;
    if (equal_ignoring_case(trim(value.text), kAuto)) return kRailsThatFit;
    try {
      return number.read(value);
    } catch (const InputError&) {
      reject(value, description);
    }
  };
  return {description, read,
          [](const std::uint32_t& rails) {
            if (rails == kRailsThatFit) return Value(kAuto);
            return rails == kRailPerGpu ? Value(kPerGpu) : Value(rails);
          },
          [=] {
            return schema::any_of({number.schema(),
                                   schema::one_word_of({std::string(kPerGpu), std::string(kAuto)}),
                                   boolean().schema()});
          }};
}

}  // namespace

void declare_cluster(Settings& settings, topology::ClusterSettings& cluster) {
  settings.add("cluster.gpus", cluster.gpus, whole(1, topology::kMaxGpus), "GPUs")
      .otherwise("as many as the topology file or the jobs name");
  settings.add("cluster.storage_nodes", cluster.storage_nodes, whole(0, 65536),
               "[Hosts with a NIC and no GPU](shared-fabric.md#storage-nodes-and-checkpoints), named s0, s1 "
               "and so on");
  settings.add("cluster.gpus_per_server", cluster.gpus_per_server, whole(1, 1024), "GPUs in a server");
  settings
      .add(
          "cluster.nics_per_server", cluster.nics_per_server, whole(1, 1024),
          "[NICs in a server](clusters.md#fewer-or-more-nics-than-gpus): a divisor or a multiple of its GPUs")
      .otherwise("one for each GPU");
  settings.add("cluster.nic_rate", cluster.nic_rate, rate(), "A NIC's rate over all its planes");
  settings.add("cluster.host_rates", cluster.host_rates, list_of(rate(), 0, 65536),
               "RoCE: the rates of NICs on ports of `nic_rate`, given to the GPUs in turn");
  settings
      .add("cluster.scale_up_rate", cluster.scale_up_rate, rate(),
           "The scale-up network's rate, for each GPU and direction")
      .only(kWithScaleUp);
  settings
      .add("cluster.scale_up_gpus", cluster.scale_up_gpus, whole(1, 1024),
           "Consecutive GPUs that share a scale-up network")
      .otherwise("a server");
  settings
      .add("cluster.scale_up_latency", cluster.scale_up_latency, duration(Time(), kMaxDelay),
           "One-way delay across the scale-up network")
      .only(kWithScaleUp);
  settings.add("cluster.placement", cluster.placement,
               choice<Placement>({{"affinity", Placement::kAffinity},
                                  {"packed", Placement::kPacked},
                                  {"random", Placement::kRandom}}),
               "Which free servers a job gets, and in what order");
  settings
      .add("cluster.affinity", cluster.affinity,
           choice<Affinity>(
               {{"both", Affinity::kBoth}, {"servers", Affinity::kServers}, {"ranks", Affinity::kRanks}}),
           "What `affinity` looks after: servers under the fewest leaves, neighbouring ranks under the same "
           "one, or both")
      .only(kWithAffinity);
  settings.add("cluster.occupied", cluster.occupied, fraction(),
               "Servers, drawn by the seed, that no job may use");
}

void declare_fabric(Settings& settings, topology::FabricSettings& fabric) {
  settings.add("fabric.file", fabric.file, text("a path"),
               "A topology file, which fixes the graph, its rates and the cluster");
  settings.add("fabric.rebuild", fabric.rebuild, boolean(),
               "Keep only the file's GPUs and rates, and size the rest");
  settings
      .add("fabric.planes", fabric.planes, whole(1, kMaxPlanes),
           "Separate networks, which split a NIC's rate evenly")
      .otherwise("as many as keep each at `plane_rate` or above, else 1");
  settings
      .add("fabric.plane_rate", fabric.plane_rate, rate(),
           "The least rate of a plane, where `planes` is not set")
      .only(kWithoutPlanes);
  settings.add(
      "fabric.rails", fabric.rails, rail_count(),
      "Groups of leaves, each for the same-numbered GPUs of all servers; `per-gpu` is one for each GPU "
      "of a server, and `auto` as many of those as need no further tier");
  settings
      .add("fabric.switch_capacity", fabric.switch_capacity, rate(kMinRate, kMaxRate * 100),
           "The sum of a switch's port rates")
      .otherwise(
          "51.2 Tb/s, or with `transport.infiniband` that of [its generation](roce.md#infinibands-switches)");
  settings
      .add("fabric.leaf_capacity", fabric.leaf_capacity, rate(kMinRate, kMaxRate * 100),
           "The same for a leaf")
      .otherwise("`switch_capacity`, and the uplinks that `speed_up` adds")
      .only(kWithSizedFabric);
  settings
      .add("fabric.speed_up", fabric.speed_up, real(1, 4),
           "Multiplies a leaf's uplinks or, given only `leaf_up`, divides its NICs")
      .only(kWithUplinks);
  settings
      .add("fabric.switch_buffer", fabric.switch_buffer, size(Bytes::kib(16), Bytes::gib(64)),
           "A switch's packet memory. With MRC, static routes and no flow control it only caps the default "
           "sizes of queues")
      .otherwise(
          "27 us of its capacity: 172.8 MB for 51.2 Tb/s. With credits 10.24 us, or more where a link needs "
          "it");
  settings.add("fabric.tiers", fabric.tiers, whole(1, kMaxTiers), "Tiers of switches")
      .otherwise("the fewest that hold the GPUs");
  settings.add("fabric.leaf_down", fabric.leaf_down, whole(1, kMaxSwitchPorts), "NICs on a leaf")
      .otherwise("what the switch allows");
  settings.add("fabric.leaf_up", fabric.leaf_up, whole(1, kMaxSwitchPorts), "Uplinks of a leaf")
      .otherwise("`leaf_down` / `oversubscription`");
  settings
      .add("fabric.spines", fabric.spines, whole(1, kMaxSwitchPorts),
           "Tier-1 switches that each leaf is cabled to")
      .otherwise("sized from the switch");
  settings
      .add("fabric.oversubscription", fabric.oversubscription,
           list_of(real(0.01, kMaxSwitchPorts), 1, kMaxTiers),
           "A switch's bandwidth down over up, for the leaves or for each tier from them")
      .only(kWithUplinks);
  settings.add("fabric.link_delay", fabric.link_delay,
               list_of(duration(Time::ns(1), kMaxDelay), 1, kMaxTiers),
               "One-way delay, for all links or for each tier from the NICs' links");
  settings.add("fabric.switch_delay", fabric.switch_delay, list_of(duration(Time(), kMaxDelay), 1, kMaxTiers),
               "Delay through a switch, for all tiers or for each from the leaves");
}

}  // namespace weft::formats
