// weft run --pcap, weft decode and weft routes.
#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "app/cli/program.h"
#include "network/wire/tshark.h"

namespace weft::test {
namespace {

using Json = nlohmann::json;

const std::string kCluster = "cluster = { gpus = 16, nic_rate = '200G' }\nfabric.leaf_down = 4\n";
// h0 sends to h15 on another leaf.
const std::string kOneFlow = kCluster + "[[job]]\nflows = [{ src = 0, dst = 15, size = 100001 }]\n";
const std::string kIncast = kCluster + "[[job]]\npattern = 'incast'\nsize = '150kB'\n";

// Between them, these draw probes and endpoint requests.
const std::string kFaults = R"(
[[fault]]
kind = "corrupt"
link = ["h0", "p0.t0.0"]
probability = 0.05
[[fault]]
kind = "down"
link = ["h0", "p1.t0.0"]
at = "10us"
until = "40us"
)";

class Captures : public Program {
 protected:
  Captures() {
    folder.write("flow.toml", kOneFlow);
    folder.write("incast.toml", kIncast);
    folder.write("faults.toml", kIncast + kFaults);
  }

  // Keeps the run's counters, and returns the decoded frames.
  Json capture(const std::string& arguments) {
    const Outcome run = weft("run --pcap c.pcap --json - " + arguments);
    EXPECT_EQ(run.status, 0) << run.err;
    counters = Json::parse(run.out).at("counters");
    const Outcome decode = weft("decode c.pcap --json -");
    EXPECT_EQ(decode.status, 0) << decode.err;
    return Json::parse(decode.out);
  }

  void expect_refusal(const std::string& arguments, std::string_view cause) const {
    const Outcome outcome = weft(arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_TRUE(contains(outcome.err, cause));
  }

  Json counters;
};

Json where(const Json& frames, const std::string& key, const Json& value) {
  Json chosen = Json::array();
  for (const Json& frame : frames) {
    if (frame.value(key, Json()) == value) chosen.push_back(frame);
  }
  return chosen;
}

std::set<Json> values(const Json& frames, const std::string& key) {
  std::set<Json> found;
  for (const Json& frame : frames) found.insert(frame.value(key, Json()));
  return found;
}

// The uSIDs that an address spells.
std::vector<std::string> usids(const Json& address) {
  std::vector<std::string> groups = wire::split(address.get<std::string>(), ':');
  std::erase(groups, "");
  std::erase(groups, "0");
  return {groups.begin() + 2, groups.end()};
}

TEST_F(Captures, HoldEveryByteOfAFlowAndItsAnswersInTimeOrder) {
  const Json frames = capture("flow.toml");
  EXPECT_EQ(values(frames, "icrc_ok"), std::set<Json>{true});
  EXPECT_EQ(frames.size(), counters.at("packets_sent"));
  EXPECT_TRUE(
      std::ranges::is_sorted(frames, {}, [](const Json& frame) { return frame["time_s"].get<double>(); }));
  const Json writes = where(frames, "type", "write");
  int sent = 0;
  for (const Json& write : writes) {
    EXPECT_EQ(std::stoi(write["va"].get<std::string>(), nullptr, 16), sent);
    sent += write["payload_bytes"].get<int>();
  }
  EXPECT_EQ(sent, 100001);
  EXPECT_EQ(writes.front()["frame_bytes"], 4234);
  EXPECT_EQ(writes.front()["opcode"], 0xC6);
  EXPECT_EQ(writes.back()["opcode"], 0xC9);
  EXPECT_EQ(where(frames, "type", "ack").back()["psn"], writes.back()["psn"]);
}

TEST_F(Captures, ShowTheAddressShiftedAtEachHop) {
  const auto first_write = [&](const std::string& place) {
    return where(where(capture("flow.toml --pcap-at " + place), "type", "write"), "psn", 0);
  };
  const std::vector<std::string> path = usids(first_write("h0").at(0)["outer_destination"]);
  ASSERT_EQ(path.size(), 4);
  const Json arrived = first_write("h15").at(0);
  EXPECT_EQ(arrived["outer_destination"], "fd00:5eed:d003::");
  EXPECT_EQ(arrived["destination"], "fd00:a:0:f::1");
  EXPECT_EQ(arrived["hop_limit"], 61);

  const std::string leaf = "p" + std::to_string(arrived["ev"].get<int>() % 8) + ".t0.0";
  const Json through_leaf = first_write(leaf);
  ASSERT_EQ(through_leaf.size(), 2);
  EXPECT_EQ(usids(through_leaf[0]["outer_destination"]), path);
  EXPECT_EQ(usids(through_leaf[1]["outer_destination"]), std::vector(path.begin() + 1, path.end()));
  EXPECT_EQ(first_write(leaf + ",h0").size(), 1);
  EXPECT_EQ(first_write("h0-" + leaf).size(), 1);
}

TEST_F(Captures, CarryTheEndOfALongPathInTheSrh) {
  const std::string deep = "flow.toml --set fabric.tiers=4 --set fabric.leaf_down=2 --set fabric.planes=1";
  const Json sent = where(capture(deep), "type", "write").at(0);
  EXPECT_EQ(usids(sent["outer_destination"]).size(), 6);
  EXPECT_EQ(sent["srh_segments_left"], 1);
  const Json at_last_leaf = where(where(capture(deep + " --pcap-at p0.t0.7"), "type", "write"), "psn", 0);
  EXPECT_EQ(at_last_leaf.at(0)["outer_destination"], sent["srh_segment"]);
  EXPECT_EQ(at_last_leaf.at(0)["srh_segments_left"], 0);
  EXPECT_EQ(at_last_leaf.at(1)["outer_destination"], "fd00:5eed:d001::");
}

TEST_F(Captures, PairEachTrimmedWriteWithItsNackInEveryEncapsulation) {
  for (const auto& [settings, trimmed_size] :
       std::map<std::string, int>{{"", 122},
                                  {"--set transport.srh=true", 146},
                                  {"--set transport.ip=ipv4", 102},
                                  {"--set switching.kind=structured", 82},
                                  {"--set switching.kind=ecmp --set transport.ip=ipv4", 62}}) {
    SCOPED_TRACE(settings);
    const Json frames = capture("incast.toml --dscp trimmed=12 " + settings);
    const Json trimmed = where(frames, "trimmed", true);
    const Json nacks = where(frames, "type", "nack");
    ASSERT_GT(trimmed.size(), 0);
    EXPECT_EQ(trimmed.size(), counters.at("trims"));
    EXPECT_EQ(values(trimmed, "frame_bytes"), std::set<Json>{trimmed_size});
    EXPECT_EQ(values(trimmed, "dscp"), std::set<Json>{12});
    EXPECT_EQ(values(where(frames, "trimmed", false), "icrc_ok"), std::set<Json>{true});

    std::multiset<Json> refused;
    std::multiset<Json> answered;
    // A trimmed probe draws no answer.
    for (const Json& each : where(trimmed, "type", "write")) {
      refused.insert(Json{each["source"], each["psn"], each["ev"], each["udp_length"]});
    }
    for (const Json& each : nacks) {
      answered.insert(Json{each["destination"], each["psn"], each["entropy"], each["udp_length"]});
    }
    EXPECT_EQ(refused, answered);
  }
}

TEST_F(Captures, ShowCorruptionAndEveryTypeOfPacket) {
  const Json frames = capture("faults.toml");
  EXPECT_EQ(values(frames, "type"), (std::set<Json>{"write", "ack", "sack", "nack", "probe",
                                                    "endpoint-request", "endpoint-response"}));
  const Json bad = where(frames, "icrc_ok", false);
  EXPECT_EQ(values(bad, "destination"), std::set<Json>{"fd00:a::1"}) << "h0 sends sound packets";
  EXPECT_LE(bad.size(), counters.at("corrupt_drops"));
  EXPECT_TRUE(contains(weft("decode c.pcap").out, "[bad iCRC]"));
}

TEST_F(Captures, AreTheSameOnAnyThreadsAndChangeNoResult) {
  const std::string plain = weft("run faults.toml --json -").out;
  EXPECT_EQ(weft("run faults.toml --json - --pcap-at p0.t0.0 --pcap 1.pcap --threads 1").out, plain);
  EXPECT_EQ(weft("run faults.toml --json - --pcap-at p0.t0.0 --pcap 3.pcap --threads 3").out, plain);
  EXPECT_GT(folder.read("1.pcap").size(), 1'000'000);
  EXPECT_TRUE(folder.read("1.pcap") == folder.read("3.pcap"));
}

TEST_F(Captures, AreNotMalformedToTshark) {
  if (!wire::has_tshark()) GTEST_SKIP() << "tshark is not installed";
  const std::string file = folder.path("c.pcap");
  const Json frames = capture("faults.toml");
  EXPECT_EQ(wire::tshark(file, wire::Dissector::kOurs, "-Y 'mrc && !_ws.malformed'").size(), frames.size());
  const Json untrimmed = capture("faults.toml --set switching.trimming=false --set switching.kind=ecmp");
  EXPECT_EQ(wire::tshark(file, wire::Dissector::kStock, "-Y '!_ws.malformed'").size(), untrimmed.size());
}

TEST_F(Captures, RefuseBadPlacesAndKeepEarlierFiles) {
  folder.write("c.pcap", "earlier");
  expect_refusal("run flow.toml --pcap c.pcap --pcap-at h16", "--pcap-at: there is no \"h16\"");
  expect_refusal("run flow.toml --pcap c.pcap --pcap-at h0,h1", "no link joins h0 and h1");
  expect_refusal("run flow.toml --pcap c.pcap --dscp trimmed=64", "from 0 to 63");
  expect_refusal("run flow.toml --pcap-at h0", "--pcap");
  expect_refusal("run flow.toml --pcap flow.toml", "it is an input");
  expect_refusal("run flow.toml --pcap /dev/full", "/dev/full");
  EXPECT_EQ(folder.read("c.pcap"), "earlier");
  EXPECT_EQ(folder.read("flow.toml"), kOneFlow);
}

TEST_F(Captures, CutShortStillGiveTheirFramesAndFail) {
  const std::size_t frames = capture("flow.toml").size();
  const std::string whole = folder.read("c.pcap");
  folder.write("cut.pcap", whole.substr(0, whole.size() - 1));
  const Outcome outcome = weft("decode cut.pcap --json frames.json");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_TRUE(contains(outcome.err, "cut.pcap: cannot read frame " + std::to_string(frames)));
  EXPECT_EQ(wire::split(outcome.out, '\n').size(), frames - 1);
  EXPECT_EQ(Json::parse(folder.read("frames.json")).size(), frames - 1);
  expect_refusal("decode flow.toml", "expected a pcap or pcapng capture");
  expect_refusal("decode c.pcap --json c.pcap", "it is an input");
}

TEST_F(Captures, AreRecognisedByCheck) {
  const std::string frames = std::to_string(capture("flow.toml").size());
  const Outcome outcome = weft("check c.pcap");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_TRUE(contains(outcome.out, "c.pcap is a packet capture"));
  EXPECT_TRUE(contains(outcome.out, frames + " frames: " + frames + " MRC, 0 damaged"));
  folder.write("cut.pcap", folder.read("c.pcap").substr(0, 50));
  expect_refusal("check cut.pcap", "cannot read frame 1");
}

TEST_F(Captures, WithAGarbledFrameReportItAndGoOn) {
  const std::size_t frames = capture("flow.toml").size();
  std::string bytes = folder.read("c.pcap");
  bytes[24 + 16 + 102] = '\xC0';  // the first frame's opcode
  folder.write("garbled.pcap", bytes);
  const Outcome outcome = weft("decode garbled.pcap --json -");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_TRUE(contains(outcome.err, "1 damaged"));
  const Json decoded = Json::parse(outcome.out);
  EXPECT_EQ(decoded.size(), frames);
  EXPECT_EQ(decoded[0]["type"], "other");
  EXPECT_EQ(decoded[0]["error"], "malformed: the opcode is reserved");
  EXPECT_EQ(values(Json::parse(weft("decode c.pcap --port 5000 --json -").out), "type"),
            std::set<Json>{"other"});
}

using RoutesCommand = Captures;

TEST_F(RoutesCommand, WritesAFileForEachSwitchAndTheAddressPlan) {
  ASSERT_EQ(weft("routes flow.toml --format frr --out routes").status, 0);
  const auto files = std::filesystem::directory_iterator(folder.path("routes"));
  EXPECT_EQ(std::distance(begin(files), end(files)), 2 * (4 + 4) + 1);
  EXPECT_EQ(weft("routes flow.toml --format frr --switch p1.t1.2").out, folder.read("routes/p1.t1.2.conf"));
  EXPECT_TRUE(contains(weft("routes flow.toml --format frr").out, folder.read("routes/p1.t1.2.conf")));
  EXPECT_EQ(weft("routes flow.toml --format addresses").out, folder.read("routes/addresses.csv"));
  EXPECT_TRUE(contains(folder.read("routes/addresses.csv"), "\nh15,0xd003,fd00:a:0:f::1,"));
}

TEST_F(RoutesCommand, RefusesWhatHasNoTables) {
  expect_refusal("routes flow.toml --format sonik", "did you mean \"sonic\"");
  expect_refusal("routes flow.toml --switch h0", "there is no switch \"h0\"");
  expect_refusal("routes flow.toml --set switching.kind=ecmp", "no SRv6 tables");
}

}  // namespace
}  // namespace weft::test
