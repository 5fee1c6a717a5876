// The facade as a front end uses it: in this process, with plain options and callbacks.
#include "app/facade/facade.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "app/cli/program.h"
#include "app/report/output/json.h"
#include "support/thread_team.h"

namespace weft::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Facade : public Program {
 protected:
  facade::Source with(std::vector<std::string> assignments) const {
    return {.file = source.file, .overrides = {.assignments = std::move(assignments)}};
  }

  const facade::Source source{
      folder.write("s.toml", "[cluster]\ngpus = 16\n[[job]]\npattern = \"permutation\"\nsize = \"64KiB\"\n")};
};

TEST_F(Facade, EachCallGivesTheCommandsJsonAndText) {
  const facade::RunReport run = facade::run({.scenario = source});
  EXPECT_EQ(run.diagnosis, std::nullopt);
  EXPECT_EQ(report::to_json(run.tree), weft("run s.toml --json -").out);
  EXPECT_EQ(run.text, weft("run s.toml").out);
  EXPECT_EQ(report::to_json(facade::compare({{.scenario = source, .designs = "mrc,roce"}, 2}).tree),
            weft("compare s.toml --designs mrc,roce --seeds 2 --json -").out);
  EXPECT_EQ(report::to_json(facade::plan({.scenario = source}).tree), weft("plan s.toml --json -").out);
}

TEST_F(Facade, ATreeStandsForAFile) {
  Value jobs = Value::list();
  jobs.items.push_back(Value::table({{"pattern", "permutation"}, {"size", "64KiB"}}));
  const Value tree = Value::table({{"cluster", Value::table({{"gpus", 16}})}, {"job", jobs}});
  EXPECT_EQ(report::to_json(facade::run({.scenario = {.tree = tree}}).tree),
            report::to_json(facade::run({.scenario = source}).tree));
  EXPECT_EQ(report::to_json(facade::compare({{.scenario = {.tree = tree}, .designs = "mrc,dlb"}}).tree),
            report::to_json(facade::compare({{.scenario = source, .designs = "mrc,dlb"}}).tree));
}

TEST_F(Facade, WarningsGoToTheCallbackAndNothingIsPrinted) {
  formats::Warnings warnings;
  facade::Source unused = with({"transport.evs=16"});
  unused.overrides.design = "roce";
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  facade::run({.scenario = unused},
              {.on_warnings = [&](const formats::Warnings& given) { warnings = given; }});
  facade::compare({{.scenario = source, .designs = "mrc"}});
  facade::plan({.scenario = unused});
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "");
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("transport.evs is ignored")));
}

TEST_F(Facade, WhatDoesNotFitInMemoryIsRefusedBeforeItStarts) {
  const facade::Caller caller{.on_start = [] { ADD_FAILURE() << "it started"; }};
  EXPECT_THAT(refusal([&] { facade::run({.scenario = source, .memory_limit = Bytes(1000)}, caller); }),
              HasSubstr("of memory, and the limit is"));
  EXPECT_THAT(refusal([&] { facade::compare({{.scenario = source, .memory_limit = Bytes(1000)}}, caller); }),
              HasSubstr("of memory, and the limit is"));
}

TEST_F(Facade, TheCallersFlagInterrupts) {
  std::atomic<bool> interrupt = false;
  const facade::Caller caller{.interrupt = &interrupt, .on_start = [&] { interrupt = true; }};
  const facade::Source long_job = with({"job.0.size=1GiB"});
  const facade::RunReport run = facade::run({.scenario = long_job}, caller);
  EXPECT_EQ(run.tree.at("status").text, "interrupted");
  EXPECT_TRUE(run.diagnosis.has_value());
  EXPECT_THAT([&] { facade::compare({{.scenario = long_job, .designs = "mrc"}}, caller); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("interrupted")));
}

TEST_F(Facade, FilesAreWrittenOnlyWhenAsked) {
  const facade::RunReport run = facade::run({.scenario = source, .out = folder.path("out")});
  EXPECT_FALSE(std::filesystem::exists(folder.path("out/result.json")));
  run.write_files();
  EXPECT_EQ(folder.read("out/result.json"), report::to_json(run.tree));
}

TEST_F(Facade, StoredRunsAreReusedUntilTheProgramChanges) {
  const facade::CompareOptions options{{.scenario = source, .designs = "mrc", .out = folder.path("out")}, 2};
  const facade::Caller caller{.program = folder.write("module.so", "one build")};
  EXPECT_EQ(facade::compare(options, caller).runs_simulated, 2);
  EXPECT_EQ(facade::compare(options, caller).runs_reused, 2);
  folder.write("module.so", "another build");
  EXPECT_EQ(facade::compare(options, caller).runs_reused, 0);
}

TEST_F(Facade, EveryRankOfATeamGetsTheWholeComparison) {
  const facade::CompareOptions options{{.scenario = source, .designs = "mrc,roce"}, 2};
  std::vector<std::string> by_rank(3);
  ThreadTeam::run(3, [&](engine::Team& team) {
    by_rank[team.member()] = report::to_json(facade::compare(options, {.team = &team}).tree);
  });
  EXPECT_THAT(by_rank, testing::Each(report::to_json(facade::compare(options).tree)));
}

}  // namespace
}  // namespace weft::test
