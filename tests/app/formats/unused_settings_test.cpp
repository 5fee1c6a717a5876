#include "app/formats/scenario/unused_settings.h"

#include <gmock/gmock.h>

#include "app/formats/scenario/designs.h"
#include "app/formats/scenario/scenario_reader.h"
#include "app/formats/settings/sections.h"
#include "sim/assembly/prepare.h"
#include "sim/run/run.h"
#include "support/same_result.h"

namespace weft::formats {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// An incast over spines with a lossy link, so that queues, marks, pauses and repairs all play a part.
LoadedScenario busy_scenario(std::string_view design, Names settings) {
  settings.insert(settings.begin(),
                  {"cluster.gpus=12", "fabric.leaf_down=4", "job.0.pattern=incast", "job.0.size=1MiB",
                   "fault.0.kind=loss", "fault.0.uplink_of=0", "fault.0.probability=1%", "time_limit=3ms"});
  Warnings warnings;
  return {{}, {.design = std::string(design), .assignments = settings}, warnings};
}

Warnings unused_in(const Names& designs, const Names& settings) {
  UnusedSettings unused;
  for (const std::string& design : designs) {
    const LoadedScenario loaded = busy_scenario(design, settings);
    unused.add(loaded.origins(), loaded.prepare().scenario);
  }
  Warnings warnings;
  unused.report(warnings);
  return warnings;
}

// An assignment that changes the setting.
std::string another_value(const Setting& setting) {
  const std::string before = to_text(setting.write());
  for (const char* text : {"8",       "2",       "3",    "0.25",       "200",   "3us",  "3h",
                           "3MiB",    "1Gbps",   "true", "false",      "ranks", "ipv4", "ipv6",
                           "flowlet", "sampled", "hash", "congestion", "push",  "reps", "ev-set"}) {
    try {
      setting.read(Value(text));
    } catch (const InputError&) {
      continue;
    }
    if (to_text(setting.write()) != before) return setting.key + '=' + text;
  }
  fail_invariant("the test has another value for " + setting.key);
}

TEST(UnusedSettings, AreNamedWithWhatTheyNeed) {
  EXPECT_THAT(
      unused_in({"mrc"}, {"transport.dcqcn.g=0.5", "transport.evs=16"}),
      ElementsAre(
          "--set transport.dcqcn.g=0.5: transport.dcqcn.g is ignored, because it applies only with DCQCN"));
  EXPECT_THAT(unused_in({"ddc"}, {"switching.shared_hash=true"}), ElementsAre(HasSubstr("hash is ignored")));
  EXPECT_THAT(unused_in({"roce"}, {"transport.dcqcn.g=0.5", "transport.evs=16"}),
              ElementsAre(HasSubstr("evs is ignored")));
  EXPECT_THAT(unused_in({"dlb"}, {"switching.dlb.flowlet_gap=1us"}),
              ElementsAre(HasSubstr("switching.dlb.unit")));
  EXPECT_THAT(unused_in({"dlb"}, {"switching.dlb.flowlet_gap=1us", "switching.dlb.unit=flowlet"}), IsEmpty());
}

TEST(UnusedSettings, OneDesignOfSeveralIsEnoughToUseOne) {
  EXPECT_THAT(unused_in({"mrc", "roce"}, {"transport.dcqcn.g=0.5", "transport.evs=16"}), IsEmpty());
  EXPECT_THAT(unused_in({"ddc", "mrc"}, {"transport.dcqcn.g=0.5"}),
              ElementsAre(HasSubstr("only with DCQCN")));
  EXPECT_THAT(unused_in({"mrc", "roce"}, {"designs.mrc.transport.evs=8", "designs.roce.transport.evs=8"}),
              ElementsAre(HasSubstr("designs.roce.transport.evs")));
}

TEST(UnusedSettingsSlow, ChangeNoResultInAnyDesign) {
  for (const BuiltInDesign& design : built_in_designs()) {
    const sim::Setup plain = busy_scenario(design.name, {}).prepare();
    sim::Scenario scratch = plain.scenario;
    const Settings settings = bind_scenario(scratch);
    Names changes;
    for (const Setting& setting : settings.all()) {
      const auto holds = [&](const Condition& condition) { return condition.holds(plain.scenario); };
      if (!std::ranges::all_of(setting.conditions, holds)) changes.push_back(another_value(setting));
    }
    EXPECT_GT(changes.size(), 30U) << design.name;
    EXPECT_EQ(unused_in({std::string(design.name)}, changes).size(), changes.size()) << design.name;
    EXPECT_TRUE(test::same_result(sim::run(plain, {.threads = 1}),
                                  sim::run(busy_scenario(design.name, changes).prepare(), {.threads = 1})))
        << design.name;
  }
}

}  // namespace
}  // namespace weft::formats
