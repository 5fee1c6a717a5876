// Runs that are too large or too long.
#include <gmock/gmock.h>

#include <filesystem>

#include "app/cli/program.h"

namespace weft::test {
namespace {

using ::testing::HasSubstr;

const std::string kPermutationOf =
    "--set job.0.pattern=permutation --set job.0.size=1TiB --set cluster.gpus=";

TEST_F(Program, ARunThatCannotFitIsRefusedWithBothFigures) {
  const Outcome refused = weft("run " + kPermutationOf + "1024 --memory-limit 10MB");
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err,
              ::testing::ContainsRegex("needs about 0.0[0-9]+ GB of memory, and the limit is 0.01 GB"));
  EXPECT_EQ(refused.out, "");
}

using LimitsSlow = Program;

// Its connections alone would not fit in the address space that it is given.
TEST_F(LimitsSlow, AHugeAllToAllIsRefusedBeforeItsConnectionsAreMade) {
  folder.write("alone.toml", "cluster.gpus = 4472\n[[job]]\ncollective = 'all-to-all'\nsize = '1GB'");
  folder.write("experts.toml", "cluster.gpus = 65536\n[[job]]\nmodel = 'deepseek-v3'\nep = 256");
  for (const std::string command : {"run", "check"}) {
    for (const auto& [file, need] :
         {std::pair{" alone.toml", "about 18 GB"}, {" experts.toml", "about 15 GB"}}) {
      const Outcome refused = weft(command + file, "ulimit -v 500000 &&");
      EXPECT_EQ(refused.status, 2);
      EXPECT_THAT(refused.err, HasSubstr(need));
    }
  }
}

TEST_F(LimitsSlow, TheLimitIsWhatTheProcessMayHave) {
  const Outcome refused = weft("run " + kPermutationOf + "131072", "ulimit -v 1000000 &&");
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("this machine can give it 1.02 GB"));
}

// The first progress line shows that the simulation has begun, however slow the machine.
TEST_F(LimitsSlow, CtrlCGivesWhatIsKnownAsUnfinished) {
  folder.write("interrupt.sh",
               "(until grep -q delivered stderr; do sleep 0.1; done; kill -INT $$) &\nexec \"$@\"\n");
  const Outcome stopped = weft("run " + kPermutationOf + "64 --threads 2 --out known", "sh interrupt.sh");
  EXPECT_EQ(stopped.status, 1);
  EXPECT_THAT(stopped.out, HasSubstr("NOT FINISHED: interrupted"));
  EXPECT_THAT(stopped.out, HasSubstr("data_packets"));
  EXPECT_THAT(folder.read("known/result.json"), HasSubstr(R"("status": "interrupted")"));
}

TEST_F(LimitsSlow, CtrlCOnASweepKeepsOnlyTheRunsThatEnded) {
  folder.write("interrupt.sh",
               "(until grep -q done stderr; do sleep 0.1; done; kill -INT $$) &\nexec \"$@\"\n");
  const std::string sweep =
      "compare --designs mrc --threads 1 --out kept " + kPermutationOf + "64 --vary job.0.size=1KiB,1TiB";
  const Outcome stopped = weft(sweep, "sh interrupt.sh");
  EXPECT_EQ(stopped.status, 1);
  EXPECT_THAT(stopped.err, HasSubstr("The runs that ended are kept"));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path() + "/kept/runs"), {}), 1);
}

}  // namespace
}  // namespace weft::test
