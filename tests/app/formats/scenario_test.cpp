#include <algorithm>
#include <cstdlib>

#include "app/formats/scenario/designs.h"
#include "app/formats/scenario/scenario_reader.h"
#include "app/formats/settings/sections.h"
#include "sim/assembly/prepare.h"
#include "support/paths.h"
#include "support/scratch_folder.h"
#include "support/text_checks.h"

namespace weft::formats {
namespace {

using test::contains;
using test::refusal;

const std::string kJob = "[[job]]\npattern = 'permutation'\nsize = '1MiB'\n";

const std::string kTreeFile =
    "Nodes 8\nTiers 2\nPodsize 8\n"
    "Tier 0\nDownlink_speed_Gbps 400\nDownlink_Latency_ns 1000\nRadix_Down 4\nRadix_Up 4\n"
    "Tier 1\nDownlink_speed_Gbps 400\nDownlink_Latency_ns 1000\nRadix_Down 2\n";

class ScenarioFile : public testing::Test {
 protected:
  LoadedScenario load(std::string_view text, const Overrides& overrides = {}) {
    return {read_scenario_tree(folder.write("s.toml", text), warnings), overrides, warnings};
  }
  sim::Scenario read(std::string_view text, std::vector<std::string> assignments = {}) {
    return load(text, {.assignments = std::move(assignments)}).scenario();
  }
  std::string error_of(std::string_view text, const std::vector<std::string>& assignments = {}) {
    return refusal([&] { load(text, {.assignments = assignments}).prepare(); });
  }

  test::ScratchFolder folder;
  Warnings warnings;
};

TEST_F(ScenarioFile, SettingsReachTheirFields) {
  const sim::Scenario scenario = read(R"(
seed = 7
fidelity = "packet"
Time_Limit = "2 MS"
[CLUSTER]
nic_rate = "50GB/s"
[fabric]
link_delay = ["0.5us", "2us"]
oversubscription = 2
[transport]
mtu = "1KiB"
nscc.gamma = "50%"
[switching]
kind = "ECMP"
ecn = { kmin = 20000, last_hop = true }
)");
  EXPECT_EQ(scenario.seed, 7U);
  EXPECT_EQ(scenario.time_limit, Time::ms(2));
  EXPECT_EQ(scenario.cluster.nic_rate, Rate::gbps(400));
  EXPECT_EQ(scenario.fabric.link_delay, (std::vector{Time::ns(500), Time::us(2)}));
  EXPECT_EQ(scenario.fabric.oversubscription, std::vector{2.0});
  EXPECT_EQ(scenario.transport.mtu, Bytes(1024));
  EXPECT_EQ(scenario.transport.nscc.gamma, 0.5);
  EXPECT_EQ(scenario.switching.kind, fabric::SwitchingKind::kEcmp);
  EXPECT_EQ(scenario.switching.ecn.kmin, Bytes(20000));
  EXPECT_TRUE(scenario.switching.ecn.last_hop);
}

TEST_F(ScenarioFile, LaterLayersWin) {
  const auto plane_rate = [&](const std::string& text, const Overrides& overrides) {
    return load(text, overrides).scenario().fabric.plane_rate;
  };
  const std::string top = "fabric.plane_rate = '200G'\n";
  const std::string changed = top + "[designs.mrc]\nfabric.plane_rate = '300G'\n";
  const std::string own =
      changed + "[designs.a]\nbase = 'b'\n[designs.b]\nbase = 'mrc'\nfabric.plane_rate = '400G'\n";
  EXPECT_EQ(plane_rate("seed = 1", {}), Rate::gbps(100));
  EXPECT_EQ(plane_rate(top, {}), Rate::gbps(200));
  EXPECT_EQ(plane_rate(own, {}), Rate::gbps(300));
  EXPECT_EQ(plane_rate("design = 'a'\n" + own, {}), Rate::gbps(400));
  EXPECT_EQ(plane_rate("design = 'a'\n" + own, {.design = "mrc"}), Rate::gbps(300));
  EXPECT_EQ(plane_rate(own, {.design = "a", .assignments = {"fabric.plane_rate=500G"}}), Rate::gbps(500));
  EXPECT_EQ(plane_rate(own, {.assignments = {"designs.a.fabric.plane_rate=50G", "design=a"}}),
            Rate::gbps(50));
  EXPECT_EQ(plane_rate(own, {.assignments = {"fabric.plane_rate="}}), std::nullopt);
}

TEST_F(ScenarioFile, SetTakesValuesAsTypedInAShell) {
  const sim::Scenario scenario =
      read(kJob, {"job.0.size=8MiB", "job.0.name=2024", "job.0.on=3,1", "fabric.link_delay=[1us, 2us]",
                  "switching.trimming=off", "transport.denied_planes=[1,2]",
                  "job.1.flows=[{src=0,dst=1,size=5}]", "job.1.flows.0.dst=2", "job.1.name=a,b",
                  "fault.0.kind=down", "fault.0.link=h3,P0.T0.0", "fault.0.at=5us"});
  EXPECT_EQ(std::get<workload::Permutation>(scenario.jobs.at(0).work).size, Bytes::mib(8));
  EXPECT_EQ(scenario.jobs[0].name, "2024");
  EXPECT_EQ(scenario.jobs[0].on, (std::vector{GpuId{3}, GpuId{1}}));
  EXPECT_EQ(scenario.jobs.at(1).name, "a,b");
  EXPECT_EQ(std::get<workload::ListedFlows>(scenario.jobs[1].work).set->flows.at(0).destination, GpuId{2});
  EXPECT_EQ(scenario.fabric.link_delay, (std::vector{Time::us(1), Time::us(2)}));
  EXPECT_EQ(scenario.transport.denied_planes, (std::vector{1U, 2U}));
  EXPECT_EQ(scenario.switching.trimming, false);
  EXPECT_EQ(scenario.faults.at(0).at, Time::us(5));
  EXPECT_EQ(std::get<fabric::NamedLink>(scenario.faults[0].target).other_end, "p0.t0.0");
  EXPECT_EQ(read(kJob + kJob, {"job.0="}).jobs.size(), 1U);
}

const std::string kFaults = R"(fault = [
  { kind = "down", member = 0, link = ["p0.t0.0", "p0.t1.0"], at = "1us", until = "2us" },
  { kind = "blackhole", switch = "p0.t1.2" },
  { kind = "loss", probability = "1%", plane = 2 },
  { kind = "corrupt", probability = 0.5, links = "host", count = 3 },
  { kind = "slow", rate = "25G", spine_of = 9 },
  { kind = "flap", down_for = "1us", every = "3us", links = "fabric", fraction = "2%" },
]
)";

TEST_F(ScenarioFile, FaultsHaveAKindAndATarget) {
  using fabric::FaultKind;
  const auto faults = read(kFaults).faults;
  std::vector<FaultKind> kinds(faults.size());
  for (std::size_t i = 0; i < faults.size(); ++i) kinds[i] = faults[i].kind;
  ASSERT_EQ(kinds, (std::vector{FaultKind::kDown, FaultKind::kBlackhole, FaultKind::kLoss,
                                FaultKind::kCorrupt, FaultKind::kSlow, FaultKind::kFlap}));
  EXPECT_EQ(std::get<fabric::NamedLink>(faults[0].target).member, 0U);
  EXPECT_EQ(faults[0].until, Time::us(2));
  EXPECT_EQ(std::get<fabric::NamedSwitch>(faults[1].target).name, "p0.t1.2");
  EXPECT_EQ(faults[1].where.line, 3U);
  EXPECT_EQ(std::get<fabric::WholePlane>(faults[2].target).plane, 2U);
  EXPECT_EQ(faults[2].probability, 0.01);
  EXPECT_EQ(std::get<fabric::LinkClass>(faults[3].target).count, 3U);
  EXPECT_EQ(std::get<fabric::ElementOfGpu>(faults[4].target).element, fabric::ElementOfGpu::Element::kSpine);
  EXPECT_EQ(faults[4].rate, Rate::gbps(25));
  EXPECT_EQ(std::get<fabric::LinkClass>(faults[5].target).fraction, 0.02);
  EXPECT_EQ(faults[5].every, Time::us(3));
}

TEST_F(ScenarioFile, PathsAreRelativeToTheScenario) {
  folder.write("data/tree", kTreeFile);
  folder.write("data/pair.cm", "Nodes 8\nConnections 1\n0->5 start 0 size 10\n");
  const sim::Scenario scenario = read("fabric.file = 'data/tree'\n[[job]]\nfile = 'data/pair.cm'\n");
  EXPECT_EQ(scenario.given<topology::ClosShape>()->gpus, 8U);
  EXPECT_EQ(scenario.jobs.at(0).name, "pair");
  EXPECT_EQ(load(kJob + kJob, {.workload = folder.path("data/pair.cm")}).scenario().jobs.size(), 1U);
  EXPECT_TRUE(contains(error_of("\nfabric.file = 'gone'"), "s.toml:2: cannot read"));
}

TEST_F(ScenarioFile, ATopologyFileOverridesNothingSilently) {
  folder.write("tree", kTreeFile);
  const std::string file = "fabric.file = 'tree'\n";
  EXPECT_TRUE(contains(error_of(file + "cluster.gpus = 16"), ":2: cluster.gpus is 16, but tree has 8"));
  EXPECT_TRUE(contains(error_of(file + "fabric.planes = 2"), ":2: fabric.planes is 2"));
  read(file + "cluster.gpus = 8\nfabric.leaf_down = 4\nfabric.planes = 1");
  read(file + "fabric.rebuild = true\nfabric.planes = 2\nfabric.leaf_down = 2");
  EXPECT_TRUE(warnings.empty());
  read(file + "fabric.link_delay = '3us'\n[designs.mrc]\nfabric.planes = 2");
  ASSERT_EQ(warnings.size(), 2U);
  EXPECT_TRUE(contains(warnings[0], ":4: fabric.planes is ignored"));
  EXPECT_TRUE(contains(warnings[1], ":2: fabric.link_delay is ignored"));
}

TEST_F(ScenarioFile, ASlipIsNamedWithItsLine) {
  const std::string fault = "[[fault]]\nkind = 'down'\nplane = 0\n";
  const std::string named = kJob + "name = 'a'\n";
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"[clustr]\ngpus = 4", R"(:1: unknown key "clustr"; did you mean "cluster"?)"},
           {"[cluster]\nseed = 4", R"(:2: unknown key "cluster.seed"; did you mean "seed"?)"},
           {"[[jobs]]\nsize = 1", R"(did you mean "job"?)"},
           {"[job]\nsize = 1", ":1: job is a list"},
           {"switching.ecn = false", "switching.ecn.enabled"},
           {"fabric.planes = 9", ":1: fabric.planes: expected a whole number from 1 to 8, found 9"},
           {"fabric.planes = 2.5", "found 2.5"},
           {"fabric.oversubscription = nan", "found nan"},
           {"fabric.link_delay = []", "1 to 4 values"},
           {"transport.mtu = 1500", "256, 512, 1024, 2048 or 4096"},
           {"switching.kind = 'srv5'", R"(did you mean "srv6"?)"},
           {"seed = 1\nSEED = 2", ":2: \"seed\" is given twice"},
           {"\ntime_limit = 2ms", ":2: not valid TOML"},
           {"time_limit = 2ms", "go in quotes, as in \"2ms\""},
           {"design = 'mcr'", R"(:1: unknown design "mcr"; did you mean "mrc"?)"},
           {"[designs.unused]\nfabric.plains = 2", R"(:2: unknown key "fabric.plains")"},
           {"[designs.a]\nbase = 'b'\n[designs.b]\nbase = 'a'", ":4: design \"a\" is based on itself"},
           {"[[job]]\npatern = 'incast'", R"(:2: unknown job key "patern"; did you mean "pattern"?)"},
           {"[[job]]\npattern = 'incast'", ":1: this job needs size"},
           {"[[job]]\nname = 'idle'", ":1: this job needs flows"},
           {kJob + "file = 'x'", ":4: a job has only one of"},
           {kJob + "gpus = 3\non = [0, 1]", ":5: on lists 2 GPUs, but gpus is 3"},
           {named + named, ":8: another job is named"},
           {"[[job]]\nflows = [\n{ src = 1, dst = 1, size = 1 }]", ":3: the flow goes from GPU 1 to itself"},
           {"[[job]]\nflows = [\n{ src = 1, size = 1 }]", ":3: this flow needs dst"},
           {fault + "rate = '1G'", ":4: rate does not apply to a fault with kind \"down\""},
           {fault + "switch = 'p0.t0.0'", ":4: a fault has only one of"},
           {fault + "at = '2us'\nuntil = '2us'", ":5: until must be later"},
           {"[[fault]]\nkind = 'loss'\nplane = 0", ":1: this fault needs probability or bit_error_rate"},
           {"[[fault]]\nkind = 'loss'\nplane = 0\nprobability = 0.1\nbit_error_rate = 1e-9",
            ":5: give probability or bit_error_rate, not both"},
           {"seed = 1", "there is no work"},
           {"a = " + std::string(100, '[') + std::string(100, ']'), "nest more than"},
       }) {
    EXPECT_TRUE(contains(error_of(text), message));
  }
}

TEST_F(ScenarioFile, AKeyOfAMillionPartsIsRefused) {
  std::string key = "a";
  for (int i = 0; i < 1'000'000; ++i) key += ".a";
  EXPECT_TRUE(contains(error_of(key + " = 1"), ":1: values nest more than"));
}

TEST_F(ScenarioFile, ASlipInSetIsNamedWithItsOption) {
  EXPECT_TRUE(contains(error_of(kJob, {"fabric.plans=2"}), "--set fabric.plans=2: unknown key"));
  EXPECT_TRUE(contains(error_of(kJob, {"job.0.size=2M"}), "--set job.0.size=2M: size: expected"));
  EXPECT_TRUE(contains(error_of(kJob, {"job.3.size=1"}), "job is a list of 1"));
  EXPECT_TRUE(contains(error_of(kJob, {"fabric.link_delay.0=2us"}), "set a list as a whole"));
  EXPECT_TRUE(contains(error_of(kJob, {"seed"}), "expected KEY=VALUE"));
}

TEST_F(ScenarioFile, AFeatureThatIsNotBuiltIsNotCalledUnknown) {
  EXPECT_TRUE(contains(error_of("fidelity = 'sample'"), R"(did you mean "sampled"?)"));
}

TEST_F(ScenarioFile, AFabricThatCannotBeBuiltIsBlamedOnTheKeyThatWasSet) {
  const std::string text = "cluster.gpus = 4096\nfabric.tiers = 1\n" + kJob;
  EXPECT_TRUE(contains(error_of(text), "s.toml:2: "));
  EXPECT_TRUE(contains(error_of(text, {"fabric.tiers=1"}), "--set fabric.tiers=1: "));
}

// One assignment for each value, where lists of tables are taken apart and other lists are not.
void flatten(const Value& value, const std::string& key, std::vector<std::string>& assignments) {
  for (const Entry& entry : value.entries) flatten(entry.value, key + entry.key + '.', assignments);
  if (!value.items.empty() && value.items.front().kind == Value::Kind::kTable) {
    for (std::size_t i = 0; i < value.items.size(); ++i)
      flatten(value.items[i], key + std::to_string(i) + '.', assignments);
  } else if (value.kind != Value::Kind::kTable && value.kind != Value::Kind::kNull) {
    assignments.push_back(key.substr(0, key.size() - 1) + '=' + to_text(value));
  }
}

TEST_F(ScenarioFile, TheSettingsInForceReadBack) {
  const auto in_force = [](const LoadedScenario& loaded) {
    std::vector<std::string> assignments;
    flatten(loaded.settings_in_force(loaded.prepare().scenario), "", assignments);
    return assignments;
  };
  const std::string jobs =
      kJob + "gpus = 6\n[[job]]\nflows = [{ src = 0, dst = 9, size = '2MB', start = '1us' }]\n";
  for (const std::string& fabric : {"fabric.leaf_down = 4\n" + kFaults, std::string("fabric.tiers = 1\n")}) {
    const auto first = in_force(load(fabric + jobs, {.assignments = {"cluster.gpus=16"}}));
    EXPECT_NE(std::ranges::find(first, "fabric.planes=8"), first.end()) << "derived ones too";
    EXPECT_EQ(in_force(LoadedScenario({}, {.assignments = first}, warnings)), first);
  }
}

TEST_F(ScenarioFile, EveryBuiltInDesignIsValidAndDescribed) {
  ASSERT_FALSE(built_in_designs().empty());
  for (const BuiltInDesign& design : built_in_designs()) {
    EXPECT_TRUE(design.toml.starts_with("# ")) << design.name;
    EXPECT_EQ(load(kJob, {.design = std::string(design.name)}).scenario().design, design.name);
  }
}

TEST(SettingsReference, IsCurrent) {
  const std::string path = test::source_path("docs/settings.md");
  if (std::getenv("WEFT_UPDATE_DOCS") != nullptr) std::ofstream(path) << settings_reference();
  EXPECT_EQ(test::read_file(path), settings_reference()) << "`make docs` writes it again";
}

}  // namespace
}  // namespace weft::formats
