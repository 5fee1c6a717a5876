// The limits that docs/inputs.md states.
#include "app/formats/text/input_limits.h"

#include <fmt/core.h>

#include "app/formats/scenario/scenario_reader.h"
#include "sim/assembly/prepare.h"
#include "support/gzip.h"
#include "support/text_checks.h"

namespace weft::formats {
namespace {

using test::contains;

std::string repeated(std::string_view part, std::size_t times) {
  std::string text(part);
  while (text.size() < part.size() * times) text += text;
  text.resize(part.size() * times);
  return text;
}

class InputLimits : public testing::Test {
 protected:
  // As `weft check` would say it.
  std::string error_at(const std::string& path) {
    return test::refusal([&] {
      Input input = read_input(path, {}, warnings);
      if (auto* tree = std::get_if<ScenarioTree>(&input.content))
        LoadedScenario(*tree, {}, warnings).prepare();
    });
  }
  void expect_refusals(const std::vector<std::pair<std::string, std::string_view>>& cases) {
    for (const auto& [content, message] : cases) {
      EXPECT_TRUE(contains(error_at(folder.write("input", content)), message)) << content.substr(0, 200);
    }
  }

  test::ScratchFolder folder;
  Warnings warnings;
};
using InputLimitsSlow = InputLimits;

TEST_F(InputLimits, AFileThatIsTooLargeIsNotRead) {
  const std::string path = folder.write("sparse", "");
  std::filesystem::resize_file(path, static_cast<std::uintmax_t>(kMaxFileSize.count()) + 1);
  EXPECT_TRUE(contains(error_at(path), "more than the limit of 1GiB"));
}

TEST_F(InputLimits, GzipCountsAsWhatItHolds) {
  const std::string path = folder.write("packed", test::gzipped(std::string(100'001, ' ')));
  EXPECT_EQ(read_bytes(path, {}, Bytes(100'001)).size(), 100'001U);
  EXPECT_TRUE(
      contains(test::refusal([&] { read_bytes(path, {}, Bytes(100'000)); }), "more than the limit of 100kB"));
}

TEST_F(InputLimitsSlow, LinesAndTreesAreMeasuredBeforeTheyAreParsed) {
  expect_refusals({{std::string(kMaxLines + 1, '\n'), "at most 50,000,000 lines"}});
  EXPECT_TRUE(
      contains(test::refusal([] { check_tree_size({"big", std::string(kMaxTreeSize.count() + 1, ' ')}); }),
               "big: TOML or JSON may hold at most 64MiB"));
}

TEST_F(InputLimits, Nesting) {
  constexpr std::string_view kTooDeep = "nest more than 16 deep";
  expect_refusals({
      {"a = " + repeated("[", 17) + repeated("]", 17), kTooDeep},
      {"a = " + repeated("{a=", 17) + "1" + repeated("}", 17), kTooDeep},
      {"a = " + repeated("[", 10'000), kTooDeep},
      {"[" + repeated("a.", 10'000) + "a]", kTooDeep},
      // Neither a comment's sign nor a comma hides the parts of a key if it is in quotes.
      {"a = 1\n'#'" + repeated(".a", 10'000) + " = 1", "input:2: values nest"},
      {repeated(R"(",\"".)", 10'000) + "a = 1", kTooDeep},
      {"a = {b = '''x'''', " + repeated("a.", 10'000) + "a = 1}", kTooDeep},
      {"{\"a\": " + repeated("[", 10'000), kTooDeep},
      // Dots that are no part of a key do not count.
      {"# " + repeated(".", 99) + "\nsed = '" + repeated(".", 99) + "'", "did you mean \"seed\""},
  });
}

TEST_F(InputLimits, ADeclaredCountReservesNothing) {
  expect_refusals({
      {"Nodes 2\nConnections 9223372036854775807\n0->1 start 0 size 1\n",
       "but the file has 1 connection line"},
      {"4294967295\n0 1 3 100 1 0\n", "declares 4,294,967,295 flows, but ends after 1"},
      {"131072 1 2097152\n0\n1 0 1Gbps 1us 0\n", "declares 131,072 nodes, but the file is too short"},
      {"3 1 2097152\n0\n1 0 1Gbps 1us 0\n", "ends in or before link 2 of 2097152"},
      {"num_ranks 4194304\nrank 0 {\n}\n",
       "input:1: this says 4,194,304 ranks, but the file has only 1 block"},
      {"HYBRID_TRANSFORMER\n10000000\n", "this says 10,000,000 rows, but the file has only 0"},
  });
}

TEST_F(InputLimits, SizesTimesRatesAndCounts) {
  const std::string job = "cluster.gpus = 2\n[[job]]\ncollective = 'all-reduce'\n";
  expect_refusals({
      {"cluster.gpus = 4194305", "from 1 to 4194304"},
      {"cluster.nic_rate = '1kbps'", "from 1Mbps to 100Tbps"},
      {"fabric.link_delay = '101ms'", "to 100ms"},
      {repeated("[[job]]\n", kMaxRecords + 1), "at most 10,000 jobs"},
      {job + "size = '1025GiB'", "to 1TiB"},
      {job + "size = 1\nstart = '25h'", "to 86400s"},
      {test::replaced(job, "gpus = 2", "gpus = 16") + "size = '1TiB'\niterations = 100000",
       "at most 2^60 bytes"},
      {"cluster.gpus = 8192\n[[job]]\ncollective = 'all-to-all'\nsize = '1GiB'", "20,000,000 connections"},
      {"[[job]]\nflows = [" + repeated("{src = 0, dst = 1, size = '1TiB'},", 257) + "]", "more than 256TiB"},
      {"Connections 257\n" + repeated("0->1 start 0 size 1099511627776\n", 257), "258: the flows add up"},
      {"257\n" + repeated("0 1 3 100 1099511627776 0\n", 257), "258: the flows add up"},
      {"Connections 1\n0->1 start 86400000001 size 1\n", "microseconds from 0 to 86400000000"},
      {"131073 1 1\n", "from 2 to 131072"},
      {"3 1 2097153\n", "from 1 to 2097152"},
      {"num_ranks 1\nrank 0 {\ncalc 86400000000001\n}", "from 0 to 86400000000000"},
      {"HYBRID_TRANSFORMER\n10000001\n", "from 1 to 10000000"},
      {"1 0\n2 1" + repeated(";", kMaxRowLength), "2: a line of a CDF may have at most 65,536 bytes"},
  });
}

}  // namespace
}  // namespace weft::formats
