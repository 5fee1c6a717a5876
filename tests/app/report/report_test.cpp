#include <sstream>

#include "app/report/output/json.h"
#include "app/report/output/output_files.h"
#include "app/report/run/csv.h"
#include "app/report/run/result_tree.h"
#include "app/report/run/summary.h"
#include "core/text/text.h"
#include "support/paths.h"
#include "support/scratch_folder.h"
#include "support/text_checks.h"

namespace weft::report {
namespace {

using test::contains;

// One job that finished, and one that a fault stopped.
RunRecord sample() {
  const Time t = Time::us(25);
  RunRecord run{.design = "mrc", .seed = 3, .settings = Value::table()};
  run.node_name = [](NodeId node) { return std::string(index_of(node) == 0 ? "h0" : "p0.t0.0"); };
  run.result = {
      .status = sim::Status::kStalled,
      .diagnosis = "flow 2 to 3 waits behind p0.t1.0",
      .time = t,
      .fabric = {1024, 8, 2, 48, 16384},
      .jobs = {{.name = "done",
                .time = t,
                .ideal = Time::us(20),
                .bytes = Bytes(2'000'000),
                .flows = 1,
                .finished_flows = 1,
                .fct = sim::CompletionTimes{t, t, t, t, t}},
               {.name = "stuck", .status = sim::Status::kStalled, .ideal = t, .bytes = Bytes(9), .flows = 1}},
      .counters = {.data_packets = 1234},
      .faults = {{.kind = fabric::FaultKind::kBlackhole,
                  .elements = {"p0.t1.0"},
                  .capacity_share = 0.125,
                  .packets_lost = 77}},
      .notes = {"a note"},
      .flows = {{JobId{0}, GpuId{0}, GpuId{1}, Bytes(2'000'000), Time::ps(1), Time::us(23), t, Time::us(20)},
                {.job = JobId{1}, .source = GpuId{2}, .destination = GpuId{3}, .size = Bytes(9)}},
      .links = {{NodeId{0}, NodeId{9}, 2, Rate::gbps(100), Bytes(4262), 0.5, Bytes(10), Time::us(4), 3, 2,
                 1}},
      .timeline = {Time::us(20), {{Bytes(1'500'000), Bytes(500'000)}, {Bytes(), Bytes()}}}};
  const sim::LinkResult& link = run.result.links.front();
  run.result.link_summary = {link, link, link, sim::Imbalance{2, 1.5, NodeId{9}}};
  run.result.watches = {
      {"h0:h1", true, {{.end = t, .sent = Bytes(250'000), .load = 0.1, .rate = Rate::gbps(80)}}}};
  return run;
}

std::string text_of(const OutputFile& file) {
  std::ostringstream out;
  file.write(out);
  return out.str();
}

TEST(Summary, SetsTheLowerBoundBesideTheTime) {
  const std::string text = summary(sample());
  EXPECT_TRUE(contains(text, "1,024 GPUs, 8 planes, 2 tiers, 48 switches, 16,384 links"));
  EXPECT_TRUE(contains(text, "25.00 us     20.00 us       80.0%"));
  EXPECT_TRUE(contains(text, "data_packets  1,234"));
  EXPECT_FALSE(contains(text, "trims"));
  EXPECT_TRUE(contains(text, "blackhole  p0.t1.0"));
  EXPECT_TRUE(contains(text, "12.5%"));
  EXPECT_TRUE(contains(text, "Note: a note"));
}

TEST(Summary, UnfinishedWorkDoesNotLookLikeSuccess) {
  const std::string text = summary(sample());
  EXPECT_TRUE(contains(text, "unfinished (stalled)"));
  EXPECT_TRUE(contains(text, "0 of 1"));
  EXPECT_TRUE(text.ends_with("NOT FINISHED: stalled at 25.00 us.\nflow 2 to 3 waits behind p0.t1.0\n"))
      << text;
}

TEST(Json, WhatWasNotMeasuredIsNull) {
  RunRecord run = sample();
  const Value tree = result_tree(run);
  const std::vector<Value>& jobs = tree.find("jobs")->items;
  EXPECT_EQ(jobs.at(0).find("time_us")->real, 25);
  EXPECT_EQ(jobs.at(0).find("goodput_gbps")->real, 640);
  for (const char* key : {"time_us", "fct_us", "goodput_gbps", "gpu_utilization"}) {
    EXPECT_EQ(jobs.at(1).find(key)->kind, Value::Kind::kNull) << key;
  }
  EXPECT_TRUE(
      to_json(tree).starts_with("{\n  \"format\": 1,\n  \"design\": \"mrc\",\n  \"seed\": 3,\n  \"status\": "
                                "\"stalled\",\n  \"diagnosis\":"));
  run.result.status = sim::Status::kFinished;
  EXPECT_EQ(result_tree(run).find("diagnosis"), nullptr);
}

TEST(Json, AnyBytesGiveValidText) { EXPECT_EQ(to_json("a\xff\"\n"), "\"a\ufffd\\\"\\n\"\n"); }

TEST(Csv, TimesAreExactAndMissingOnesAreEmpty) {
  const RunRecord run = sample();
  const auto files = files_in("", run);
  EXPECT_EQ(text_of(files[1]),
            "job,src,dst,bytes,start_us,end_us,fct_us,received_us,ideal_us\n"
            "done,0,1,2000000,0.000001,25,24.999999,23,20\n"
            "stuck,2,3,9,,,,,0\n");
  EXPECT_TRUE(contains(text_of(files[2]), "\nh0,p0.t0.0,2,100,4262,0.500000,10,3,2,1,4\n"));
}

TEST(Csv, TheLastStepOfTheTimelineEndsWithTheRun) {
  const RunRecord run = sample();
  EXPECT_TRUE(
      contains(text_of(files_in("", run)[3]), "done,0,20,1500000,600.000\ndone,20,25,500000,800.000\n"));
}

TEST(Csv, TheUsersTextStaysText) {
  EXPECT_EQ(csv_cell("all-reduce"), "all-reduce");
  EXPECT_EQ(csv_cell("=1+2"), "'=1+2");
  EXPECT_EQ(csv_cell(" @x"), " '@x");
  EXPECT_EQ(csv_cell("a;-1"), "\"a;'-1\"");
  EXPECT_EQ(csv_cell("a,\"b\"\n"), R"("a,""b""?")");
}

TEST(OutputFiles, AFailureLeavesEarlierResultsWhole) {
  const test::ScratchFolder folder;
  folder.write("result.json", "earlier");
  const auto fills_the_disk = [](std::ostream& out) { out.setstate(std::ios::badbit); };
  const RunRecord run = sample();
  const std::vector<OutputFile> files{json_file(folder.path("result.json"), run),
                                      {folder.path("b.csv"), fills_the_disk}};
  EXPECT_TRUE(contains(test::refusal([&] { write_files(files); }), "b.csv"));
  EXPECT_EQ(folder.read("result.json"), "earlier");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

void collect_keys(const Value& value, std::vector<std::string>& keys) {
  for (const Value& item : value.items) collect_keys(item, keys);
  for (const Entry& entry : value.entries) {
    keys.push_back(entry.key);
    collect_keys(entry.value, keys);
  }
}

TEST(ResultsPage, NamesEveryKeyAndColumn) {
  std::vector<std::string> names;
  RunRecord run = sample();
  const study::SampledJob sampled{.steps = 1, .stretches = {{}}};
  run.sampling = {.phases = {{}}, .jobs = {sampled, sampled}};
  run.operations.assign(
      2, {.duration = Period::days(1), .classes = {{.costs = {{}}}}, .events = {0}, .losses = {{}}});
  collect_keys(result_tree(run), names);
  std::vector<OutputFile> files = files_in("", run);
  files.push_back(watch_file("", run));
  files.push_back(throughput_file("", run));
  for (const OutputFile& file : files) {
    names.push_back(file.path.string());
    if (file.path.extension() != ".csv") continue;
    const std::string text = text_of(file);
    for (const std::string_view column : split(split(text, '\n').front(), ',')) names.emplace_back(column);
  }
  const std::string page = test::read_file(test::source_path("docs/results.md"));
  for (const std::string& name : names) EXPECT_NE(page.find('`' + name + '`'), std::string::npos) << name;
}

}  // namespace
}  // namespace weft::report
