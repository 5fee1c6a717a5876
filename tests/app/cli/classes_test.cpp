// Classes of traffic under every built-in design, by packets and by flow.
#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "app/cli/program.h"
#include "app/formats/scenario/designs.h"

namespace weft::test {
namespace {

// A job in the class of its name, from so many GPUs in a row.
std::string job_in_class(std::string_view name, int first, int senders, int receiver, std::string_view size,
                         std::string_view start = "0us") {
  std::string flows;
  for (int gpu = first; gpu < first + senders; ++gpu)
    flows += fmt::format("{{src={},dst={},size=\"{}\"}},", gpu, receiver, size);
  return fmt::format("[[job]]\nname=\"{0}\"\nclass=\"{0}\"\nstart=\"{1}\"\nflows=[{2}]\n", name, start,
                     flows);
}

std::vector<std::string> design_names() {
  std::vector<std::string> names;
  for (const auto& design : formats::built_in_designs()) names.emplace_back(design.name);
  return names;
}

class ClassesSlow : public Program, public testing::WithParamInterface<std::string> {
 protected:
  nlohmann::json run(const std::string& scenario, const std::string& more = "") const {
    folder.write("s.toml", "cluster.gpus=64\nfabric.leaf_down=16\n" + scenario);
    const Outcome outcome = weft("run s.toml --threads 1 --json - --design " + GetParam() + " " + more);
    EXPECT_FALSE(outcome.out.empty()) << outcome.err;
    return nlohmann::json::parse(outcome.out);
  }
  double first_jobs_time(const std::string& scenario, const std::string& more = "") const {
    return run(scenario, more)["jobs"][0]["time_us"];
  }

  // From out/timeline.csv.
  double delivered_after(double microseconds, const std::string& job) const {
    std::istringstream lines(folder.read("out/timeline.csv"));
    double sum = 0;
    for (std::string name, start, end, bytes; std::getline(lines, name, ',') &&
                                              std::getline(lines, start, ',') &&
                                              std::getline(lines, end, ',') && std::getline(lines, bytes);) {
      if (name == job && std::stod(start) >= microseconds) sum += std::stod(bytes);
    }
    return sum;
  }
};

TEST_P(ClassesSlow, AHighPriorityKeepsItsRateInAnIncast) {
  const std::string urgent = job_in_class("urgent", 16, 1, 0, "30MB", "100us");
  const std::string both = urgent + job_in_class("default", 20, 16, 0, "8MB");
  for (const char* fidelity : {"--set fidelity=packet", "--set fidelity=flow"}) {
    const double alone = first_jobs_time("classes.urgent.priority=1\n" + urgent, fidelity);
    EXPECT_GT(alone / first_jobs_time("classes.urgent.priority=1\n" + both, fidelity), 0.95) << fidelity;
    EXPECT_LT(alone / first_jobs_time("classes.urgent.priority=0\n" + both, fidelity), 0.6) << fidelity;
  }
}

TEST_P(ClassesSlow, WeightsShareAReceiver) {
  const auto jobs = [](std::string_view size) {
    return "classes.heavy.weight=3\n" + job_in_class("heavy", 16, 4, 0, size) +
           job_in_class("default", 32, 4, 0, size);
  };
  run(jobs("1GiB"), "--out out --set time_limit=8ms");
  EXPECT_NEAR(delivered_after(1000, "heavy") / delivered_after(1000, "default"), 3, 0.15);
  // At three quarters of the link, the heavy class needs two thirds of the time that both need.
  const nlohmann::json composed = run(jobs("100MB"), "--set fidelity=flow");
  EXPECT_NEAR(composed["jobs"][0]["time_us"].get<double>() / composed["time_us"].get<double>(), 2.0 / 3,
              0.02);
}

TEST_P(ClassesSlow, APausedClassStopsNoOther) {
  // The slow receiver holds the class back as far as its senders' NICs, one of which has both flows.
  const std::string settings =
      "classes.bulk.lossless=true\nclasses.default.lossless=true\nfabric.switch_buffer=\"32MiB\"\n"
      "switching.cell.hbm=\"0B\"\nfabric.planes=1\n"
      "transport.congestion_control=\"none\"\ntime_limit=\"3ms\"\n"
      "[[fault]]\nkind=\"slow\"\nrate=\"1Gbps\"\nnic_link_of=0\n";
  const std::string bystander = settings + job_in_class("default", 16, 1, 1, "30MB", "2ms");
  const nlohmann::json both = run(bystander + job_in_class("bulk", 16, 8, 0, "1GiB"));
  EXPECT_GT(first_jobs_time(bystander) / both["jobs"][0]["time_us"].get<double>(), 0.9);
  EXPECT_EQ(both["counters"]["drops"], 0);
  EXPECT_LT(both["counters"]["data_packets"].get<double>() * 4096, 300e6) << "unheld, they would send 2.4 GB";
}

TEST_P(ClassesSlow, EightClassesAllGetThroughInTheOrderOfTheirPriorities) {
  std::string classes;
  std::string jobs = job_in_class("default", 16, 1, 0, "8MB");
  for (int number = 1; number < 8; ++number) {
    classes += fmt::format("classes.c{0}.priority={0}\n", number);
    jobs += job_in_class(fmt::format("c{}", number), 16 + number * 4, 1, 0, "8MB");
  }
  const nlohmann::json result = run(classes + jobs);
  ASSERT_EQ(result["status"], "finished") << result["diagnosis"];
  EXPECT_LT(result["jobs"][7]["time_us"].get<double>(), result["time_us"].get<double>() / 5);
  EXPECT_GT(result["jobs"][0]["time_us"], result["jobs"][4]["time_us"]);
}

INSTANTIATE_TEST_SUITE_P(Designs, ClassesSlow, testing::ValuesIn(design_names()), [](const auto& info) {
  std::string name = info.param;
  std::ranges::replace(name, '-', '_');
  return name;
});

}  // namespace
}  // namespace weft::test
