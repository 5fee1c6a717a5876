#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "app/cli/program.h"
#include "support/paths.h"

namespace weft::test {
namespace {

class PerfProgram : public Program {
 protected:
  // Runs a client against a server of two planes, on a port that the kernel chooses. The status is 0 only if
  // that of both is.
  int with_server(const std::string& client) const {
    return weft(
               "perf serve --once --port 0 --bind 127.0.0.1,127.0.1.1 &\n"
               "cd '" +
               folder.path() +
               "'\n"
               "until grep -qs port stderr; do kill -0 $! || exit 9; sleep 0.05; done\n"
               "'" +
               program_path() + "' perf " + client +
               " 127.0.0.1 --bind 127.0.0.2,127.0.1.2 --port $(grep -o '[0-9]*.$' stderr | tr -d .) >client"
               " && wait $!")
        .status;
  }
};

TEST_F(PerfProgram, WritesAndReportsEachPlane) {
  ASSERT_EQ(with_server("write --size 1MB --json result.json"), 0);
  const auto result = nlohmann::json::parse(folder.read("result.json"));
  EXPECT_EQ(result["bytes"], 1'000'000);
  EXPECT_EQ(result["verified"], true);
  EXPECT_GT(result["goodput_gbps"], 0);
  EXPECT_GT(result["longest_stall_ms"], 0);
  EXPECT_EQ(result["counters"]["data_packets"], 245);
  EXPECT_GT(result["planes"][1]["data_packets"], 0);
  EXPECT_THAT(folder.read("client"), testing::HasSubstr("every byte verified"));
}

TEST_F(PerfProgram, ProbesEveryPath) {
  ASSERT_EQ(with_server("probe"), 0);
  EXPECT_THAT(folder.read("client"), testing::HasSubstr("32 of 32 paths answered"));
}

TEST_F(PerfProgram, AFullServerSaysWhyItTurnsAClientAway) {
  folder.write("full.sh",
               "\"$1\" perf serve --port 0 --bind 127.0.0.1 >served 2>listening &\n"
               "trap \"kill $!\" EXIT\n"
               "until grep -qs port listening; do kill -0 $! || exit 9; sleep 0.05; done\n"
               "port=$(grep -o '[0-9]*.$' listening | tr -d .)\n"
               "for client in {1..64}; do exec {socket}<>/dev/tcp/127.0.0.1/$port; done\n"
               "\"$@\" --port $port\n");
  const Outcome refused = weft("perf probe 127.0.0.1 --bind 127.0.0.2", "bash full.sh");
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, testing::HasSubstr("the server says: 64 clients"));
}

TEST_F(PerfProgram, RefusesBadUsage) {
  for (const auto& [arguments, cause] : std::vector<std::pair<std::string, std::string>>{
           {"perf wirte", "write"},
           {"perf write", "HOST"},
           {"perf write 127.0.0.1 --size 0", "--size"},
           {"perf write 127.0.0.1 --duration 5", "--duration"},
           {"perf write 127.0.0.1 --sise 1MB", "--size"},
           {"perf serve --bind 127.0.0.1,127.0.0.1", "--bind: each plane"},
           {"perf serve --bind nowhere", "--bind"}}) {
    const Outcome outcome = weft(arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_THAT(outcome.err, testing::HasSubstr(cause));
  }
}

}  // namespace
}  // namespace weft::test
