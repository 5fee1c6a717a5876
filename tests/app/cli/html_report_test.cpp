// The HTML report, as headless Chromium draws it.
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "app/cli/program.h"

namespace weft::test {
namespace {

class HtmlReportSlow : public Program {
 protected:
  static constexpr std::size_t kMostBytes = 5'000'000;

  // The page's <main> element once its scripts have run.
  std::string drawn() const {
    const std::string command = "cd '" + folder.path() +
                                "' && chromium --headless --disable-gpu --disable-quic --no-first-run "
                                "--disable-background-networking --disable-component-update --disable-sync "
                                "--user-data-dir=profile --enable-logging=stderr " +
                                (geteuid() == 0 ? "--no-sandbox " : "") +
                                "--dump-dom out/report.html >dom 2>log";
    EXPECT_EQ(std::system(command.c_str()), 0) << folder.read("log");
    EXPECT_FALSE(contains(folder.read("log"), "CONSOLE")) << folder.read("log");
    const std::string dom = folder.read("dom");
    const std::size_t start = dom.find("<main data-drawn=\"all\">");
    return start == std::string::npos ? "" : dom.substr(start, dom.find("</main>") - start);
  }

  static bool has_chromium() { return std::system("command -v chromium >/dev/null") == 0; }

  // The cells of one panel of the first row's picture of the fabric.
  std::vector<int> cells_of_panel(std::size_t panel) const {
    constexpr std::string_view kOpening = "class=\"charts\">";
    const std::string page = folder.read("out/report.html");
    const std::size_t start = page.find(kOpening) + kOpening.size();
    return nlohmann::json::parse(
        page.substr(start, page.find("</script>", start) - start))["fabric"]["panels"][panel]["cells"];
  }
};

TEST_F(HtmlReportSlow, ASearchLeadsWithItsChoiceAndEndsWithItsNotes) {
  if (!has_chromium()) GTEST_SKIP() << "chromium is not installed";
  folder.write("s.toml", R"(cluster.gpus = 16
fabric.leaf_down = 4
designs."<i>mine".base = "mrc"
[[job]]
collective = "all-reduce"
size = "1MiB"
)");
  ASSERT_EQ(weft("search s.toml --designs '<i>mine' --vary fabric.tiers=2 --out out").status, 0);
  const std::string page = drawn();
  std::size_t at = 0;
  for (const char* part : {"The cheapest fabric within 2%", "Cost against time", "<canvas",
                           "The choice: &lt;i&gt;mine", "<svg", "In all", "Notes"}) {
    at = page.find(part, at);
    ASSERT_NE(at, std::string::npos) << part << '\n' << page;
  }
  EXPECT_FALSE(contains(page, "<i>"));
}

TEST_F(HtmlReportSlow, AComparisonDrawsEveryPartAndNamesStayText) {
  if (!has_chromium()) GTEST_SKIP() << "chromium is not installed";
  folder.write("s.toml", R"(cluster.gpus = 16
fabric.leaf_down = 4
designs."<i>mine".base = "mrc"
[[job]]
name = "</script><b>x</b><!--"
gpus = 8
model = { layers = 2, hidden = 64, vocabulary = 256, sequence = 64 }
pp = 2
[[job]]
collective = "all-reduce"
size = "64KiB"
sweep_from = "16KiB"
[[fault]]
kind = "down"
nic_link_of = 0
)");
  ASSERT_EQ(weft("compare s.toml --designs '<i>mine,roce' --vary fabric.tiers=2,1 --out out").status, 0);
  const std::string page = drawn();
  std::size_t at = 0;
  for (const char* part : {"is best on time", "Side by side", "failed", "not-built", "The sweep",
                           "NOT FINISHED", "Goodput over time", "Link load", "Completion times", "Queues",
                           "A training step", "The pipeline", "Bus bandwidth by size", "Settings"}) {
    at = page.find(part, at);
    ASSERT_NE(at, std::string::npos) << part << '\n' << page;
  }
  EXPECT_TRUE(contains(page, "&lt;/script&gt;&lt;b&gt;x&lt;/b&gt;&lt;!--") &&
              contains(page, "&lt;i&gt;mine"));
  EXPECT_FALSE(contains(page, "<b>") || contains(page, "<i>"));
}

TEST_F(HtmlReportSlow, ASampledComparisonDrawsItsOutageAndItsMonth) {
  if (!has_chromium()) GTEST_SKIP() << "chromium is not installed";
  folder.write("s.toml", R"(fidelity = "sampled"
cluster = { gpus = 4, nic_rate = "200G" }
operations = { duration = "30d", link_failures_per_year = 20, samples = 1 }
job = [{ name = "<b>x</b>", collective = "all-reduce", size = "4MiB", iterations = 1000 }]
fault = [{ kind = "down", nic_link_of = 0, at = "100ms" }]
)");
  const Outcome outcome = weft("compare s.toml --designs mrc,roce --rank-by availability --out out");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  for (const char* column : {"Error", "Availability", "Restarts", "GPU-h lost"})
    EXPECT_TRUE(contains(outcome.out, column)) << column;
  const std::string page = drawn();
  for (const char* part : {"30 days of failures", "link-failure", "Throughput through the faults", "degraded",
                           "restart<", "What was simulated", "all-reduce of 4MiB"}) {
    EXPECT_TRUE(contains(page, part)) << part;
  }
  EXPECT_FALSE(contains(page, "<b>") || contains(page, "NaN") || contains(page, "Link load"));
}

TEST_F(HtmlReportSlow, ALargeRunStaysSmallAndDrawsItsWatches) {
  ASSERT_EQ(weft("run --set cluster.gpus=16384 --set 'job.0={pattern=\"permutation\",size=1}' "
                 "--watch h0,p0.t0.0 --threads 1 --out out")
                .status,
            0);
  EXPECT_LT(std::filesystem::file_size(folder.path("out/report.html")), kMostBytes / 10);
  if (!has_chromium()) GTEST_SKIP() << "chromium is not installed";
  const std::string page = drawn();
  EXPECT_TRUE(contains(page, "links a cell") && contains(page, "Watched queues")) << page;
}

TEST_F(HtmlReportSlow, ALongSweepStaysUnderTheLimit) {
  std::string sizes = "1";
  for (int size = 2; size <= 600; ++size) sizes += ',' + std::to_string(size);
  ASSERT_EQ(weft("compare --designs mrc,roce --set cluster.gpus=8 --set fabric.leaf_down=4 --set "
                 "job.0.pattern=permutation --out out --vary job.0.size=" +
                 sizes)
                .status,
            0);
  EXPECT_GT(std::filesystem::file_size(folder.path("out/result.json")), kMostBytes);
  EXPECT_LT(std::filesystem::file_size(folder.path("out/report.html")), kMostBytes);
}

TEST_F(HtmlReportSlow, ACollisionIsAHotCellAndSprayingHasNone) {
  constexpr std::size_t kUplinks = 2;
  const std::string run =
      "run --set cluster.gpus=64 --set fabric.leaf_down=16 --set job.0.pattern=permutation "
      "--set job.0.size=2MB --out out --design ";
  ASSERT_EQ(weft(run + "roce").status, 0);
  EXPECT_GE(std::ranges::max(cells_of_panel(kUplinks)), 195);
  EXPECT_LE(std::ranges::min(cells_of_panel(kUplinks)), 5);
  ASSERT_EQ(weft(run + "mrc").status, 0);
  EXPECT_LE(std::ranges::max(cells_of_panel(kUplinks)), 120);
  EXPECT_GE(std::ranges::min(cells_of_panel(kUplinks)), 30);
}

}  // namespace
}  // namespace weft::test
