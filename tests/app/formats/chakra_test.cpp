// Chakra traces, written here field by field.
#include <fmt/core.h>

#include <filesystem>
#include <map>
#include <protozero/pbf_writer.hpp>

#include "app/formats/trace_fixture.h"
#include "support/gzip.h"

namespace weft::test {
namespace {

enum NodeType : std::uint8_t { kMetadata = 1, kCompute = 4, kSend, kReceive, kCollective };
enum CommType : std::uint8_t { kAllReduce, kAllGather = 2, kGather, kAllToAll = 6 };

struct Node {
  std::uint64_t id = 0;
  NodeType type = kCompute;
  std::vector<std::uint64_t> after;
  std::uint64_t micros = 0;
  std::map<std::string, std::int64_t> numbers;
  std::string group;
  std::string inputs;
  std::vector<std::uint64_t> after_control;
  std::vector<bool> involved;
  std::string name;
  std::uint64_t start = 0;
};

Node collective(std::uint64_t id, CommType type, std::int64_t size, const std::string& group = "") {
  return {
      .id = id, .type = kCollective, .numbers = {{"comm_type", type}, {"comm_size", size}}, .group = group};
}

std::string framed(const std::string& message) {
  std::string frame;
  protozero::write_varint(std::back_inserter(frame), message.size());
  return frame + message;
}

// `number_field` is the attribute's field for every number: 9 is int64.
std::string encoded(const std::vector<Node>& nodes, std::uint32_t number_field = 9) {
  std::string file = framed(
      "\x0a\x05"
      "0.0.4");
  for (const Node& node : nodes) {
    std::string message;
    protozero::pbf_writer writer(message);
    if (node.id != 0) writer.add_uint64(1, node.id);
    writer.add_enum(3, node.type);
    writer.add_string(2, node.name);
    writer.add_packed_uint64(4, node.after_control.begin(), node.after_control.end());
    writer.add_uint64(6, node.start);
    if (!node.involved.empty()) {
      protozero::pbf_writer attribute(writer, 10);
      attribute.add_string(1, "involved_dim");
      protozero::pbf_writer list(attribute, 28);
      for (const bool flag : node.involved) list.add_bool(1, flag);
    }
    writer.add_packed_uint64(5, node.after.begin(), node.after.end());
    if (node.micros != 0) writer.add_uint64(7, node.micros);
    if (!node.inputs.empty()) protozero::pbf_writer(writer, 8).add_string(1, node.inputs);
    for (const auto& [name, number] : node.numbers) {
      protozero::pbf_writer attribute(writer, 10);
      attribute.add_string(1, name);
      if (number_field == 17) {
        attribute.add_sint64(number_field, number);
      } else if (number_field == 19) {
        attribute.add_fixed32(number_field, static_cast<std::uint32_t>(number));
      } else {
        attribute.add_int64(number_field, number);
      }
    }
    if (!node.group.empty()) {
      protozero::pbf_writer attribute(writer, 10);
      attribute.add_string(1, "pg_name");
      attribute.add_string(29, node.group);
    }
    file += framed(message);
  }
  return file;
}

class Chakra : public TraceFixture {
 protected:
  Chakra() { file_name = "step.0.et"; }

  // Writes the other ranks' files, and returns rank 0's content.
  std::string ranks(const std::vector<std::vector<Node>>& nodes) const {
    for (std::size_t rank = 1; rank < nodes.size(); ++rank) {
      folder.write(fmt::format("step.{}.et", rank), encoded(nodes[rank]));
    }
    return encoded(nodes.front());
  }
};

TEST_F(Chakra, AnyRanksFileNamesTheSetInAnyIntegerTypeGzippedOrNot) {
  const std::vector nodes{collective(0, kAllGather, 1000)};
  folder.write("step.0.et", encoded(nodes, 13));
  folder.write("other.3.et", encoded(nodes));
  folder.write("step.2.et.gz", gzipped(encoded(nodes, 19)));
  file_name = "step.1.et";
  // The size is each rank's input, which two others receive.
  EXPECT_EQ(run(encoded(nodes, 17)).jobs[0].bytes, Bytes(1000) * 3 * 2);
}

TEST_F(Chakra, TheCpuWorksBesideTheGpuAndItsWrappersAreNoTraffic) {
  const std::vector<Node> nodes{{.id = 0, .after = {7}, .micros = 10},
                                {.id = 7, .micros = 20},
                                {.id = 2, .type = kCollective, .micros = 40, .numbers = {{"is_cpu_op", 1}}},
                                {.id = 3, .after = {55}, .micros = 5}};
  const sim::Result result = run(encoded(nodes));
  EXPECT_EQ(result.time, Time::us(40));
  EXPECT_EQ(result.jobs[0].gpu_time.value()[workload::Purpose::kCompute], Time::us(35));
  EXPECT_TRUE(contains(warnings.at(0), "\"node 3\" depends on a node that the file lacks"));
}

TEST_F(Chakra, ComputeWithoutADurationRunsAtTheJobsRateOrADefault) {
  const std::string file = encoded({{.numbers = {{"num_ops", 2'000'000'000}}}});
  EXPECT_EQ(run(file).time, Time::us(5));
  EXPECT_LT(run(file, {"cluster.gpu=b200"}).time, run(file, {"cluster.gpu=a100"}).time / 3);
  EXPECT_EQ(run(file, {"job.0.gpu_tflops=100"}).time, Time::us(20));
  EXPECT_EQ(warnings, formats::Warnings());
}

TEST_F(Chakra, CollectivesOfOverlappingGroupsMatchByGroupWhateverTheirOrder) {
  const Node a = collective(1, kAllReduce, 1000, "a");
  const Node b = collective(1, kAllReduce, 20'000, "b");
  const Node c = collective(1, kAllReduce, 300'000, "c");
  const auto second = [](Node node) { return node.id = 2, node; };
  const sim::Result result = run(ranks({{a, second(c)}, {b, second(a)}, {c, second(b)}}));
  EXPECT_EQ(result.jobs[0].bytes, Bytes(321'000) * 2);
  for (const sim::FlowResult& flow : result.flows) {
    EXPECT_EQ(flow.size > Bytes(20'000), index_of(flow.source) + index_of(flow.destination) == 2);
  }
  EXPECT_TRUE(contains(result.notes.at(0), "does not define 3 groups"));
}

TEST_F(Chakra, GroupsComeFromMetadataOrAFileAndEveryMemberMustCall) {
  const Node defined{.id = 9, .type = kMetadata, .inputs = R"(['[{"pg_name": "0", "ranks": [0, 2]}]'])"};
  const Node call = collective(1, kAllToAll, 1000, "0");
  const std::string file = ranks({{defined, call}, {defined}, {collective(1, kAllToAll, 3000, "0")}});
  const sim::Result result = run(file);
  EXPECT_EQ(peers_of_gpu_0(result), (Peers{2}));
  EXPECT_EQ(result.jobs[0].bytes, Bytes(2000));
  EXPECT_TRUE(contains(result.notes.at(0), "Group \"0\" has 2 ranks"));
  const auto with_groups = [&](const char* json) {
    return error_of(file, {"job.0.groups=" + folder.write("groups.json", json)});
  };
  EXPECT_TRUE(contains(with_groups(R"({"0": [0, 1, 2]})"), "ranks 0 and 1 disagree"));
  EXPECT_TRUE(contains(with_groups(R"({"0": [0, 1]})"), "rank 2 calls a collective of group \"0\""));
  EXPECT_TRUE(contains(with_groups(R"({"0": [0, 2, 3]})"), "rank files are missing"));
  EXPECT_TRUE(contains(with_groups(R"({"0": [0, 0]})"), "a list of different ranks"));
  EXPECT_TRUE(contains(with_groups("{\n\"0\": [0,"), "line 2"));
}

TEST_F(Chakra, StageNamesASchemaAndNoVersion) {
  std::string metadata;
  {
    protozero::pbf_writer writer(metadata);
    protozero::pbf_writer attribute(writer, 2);
    attribute.add_string(1, "schema");
    attribute.add_string(29, "symbolic_tensor_network");
  }
  const std::string file = framed(metadata) + encoded({collective(1, kAllReduce, 1000)}).substr(8);
  folder.write("step.1.et", file);
  EXPECT_EQ(run(file).jobs[0].bytes, Bytes(2000));
}

TEST_F(Chakra, AGroupsCollectivesRunInTheOrderInWhichTheyBecomeReady) {
  const auto message = [](std::uint64_t id, NodeType type, std::int64_t peer,
                          std::vector<std::uint64_t> after) {
    return Node{
        id, type, std::move(after), 0, {{type == kSend ? "comm_dst" : "comm_src", peer}, {"comm_size", 100}}};
  };
  Node backward = collective(1, kAllReduce, 4000, "1");
  backward.after = {4};
  const auto first_stage = [&](std::int64_t peer) {
    return std::vector{backward, collective(2, kAllReduce, 1000, "1"), message(3, kSend, peer, {2}),
                       message(4, kReceive, peer, {})};
  };
  const auto last_stage = [&](std::int64_t peer) {
    return std::vector{message(1, kReceive, peer, {}), message(2, kSend, peer, {1})};
  };
  EXPECT_EQ(run(ranks({first_stage(2), first_stage(3), last_stage(0), last_stage(1)})).jobs[0].bytes,
            Bytes(10'400));

  // The members' own orders differ: each has the other collective ready first.
  const auto member = [](std::uint64_t late, std::uint64_t micros) {
    std::vector nodes{Node{.id = 0, .micros = micros}, collective(1, kAllReduce, 1000),
                      collective(2, kAllReduce, 4000)};
    nodes[late].after = {0};
    nodes.push_back({.id = 3, .after = {2}, .micros = 400, .numbers = {{"is_cpu_op", 1}}});
    return nodes;
  };
  EXPECT_LT(run(ranks({member(1, 500),
                       member(2, 100),
                       {collective(1, kAllReduce, 1000), collective(2, kAllReduce, 4000)},
                       member(2, 1)}))
                .time,
            Time::us(600));
}

TEST_F(Chakra, ACollectiveAlongSomeDimensionsNeedsTheirSizes) {
  Node sum = collective(1, kAllReduce, 6000);
  sum.involved = {true, false};
  const std::string file = ranks(std::vector(6, std::vector{sum}));
  EXPECT_TRUE(contains(error_of(file), "set the job's dimensions"));
  EXPECT_TRUE(contains(error_of(file, {"job.0.dimensions=2,2"}), "multiply to 4, but there are 6 ranks"));
  const sim::Result rows = run(file, {"job.0.dimensions=2,3"});
  EXPECT_EQ(rows.jobs[0].bytes, Bytes(6000) * 6);
  EXPECT_EQ(peers_of_gpu_0(rows), Peers{1});
  sum.involved = {false, true};
  EXPECT_EQ(peers_of_gpu_0(run(ranks(std::vector(6, std::vector{sum})), {"job.0.dimensions=3,2"})), Peers{3});
  sum.involved = {true, true};
  EXPECT_EQ(run(ranks(std::vector(6, std::vector{sum}))).jobs[0].bytes, Bytes(6000) * 10);
}

TEST_F(Chakra, ControlDependenciesAreAnOrderUnlessPyTorchWroteThem) {
  const auto time_with = [&](std::vector<std::uint64_t> Node::* kind, const std::string& name) {
    Node call{.id = 1, .micros = 1000, .numbers = {{"is_cpu_op", 1}}, .name = name};
    Node sum = collective(2, kAllReduce, 1'000'000);
    sum.*kind = {1};
    return run(ranks({{call, sum}, {call, sum}})).time;
  };
  EXPECT_GT(time_with(&Node::after, ""), Time::us(1010));
  EXPECT_EQ(time_with(&Node::after_control, ""), time_with(&Node::after, ""));
  EXPECT_EQ(time_with(&Node::after_control, "c10d::allreduce_"), Time::us(1000));
}

// A kernel makes a gradient, which is summed beside a second kernel. A third uses the sum.
class ChakraFromPyTorch : public Chakra {
 protected:
  ChakraFromPyTorch() {
    nodes[1].numbers["stream"] = 20;
    for (const std::size_t kernel : {0U, 2U, 3U}) nodes[kernel].numbers["stream"] = 7;
  }

  // The sum takes 800 us at 100G, and 100 us at 800G.
  double micros_at(const std::string& rate) {
    return run(ranks({nodes, nodes}), {"cluster.nic_rate=" + rate}).time.in_us();
  }

  std::vector<Node> nodes{{.id = 1, .micros = 100},
                          collective(2, kAllReduce, 10'000'000),
                          {.id = 3, .micros = 500},
                          {.id = 4, .micros = 2000}};
};

TEST_F(ChakraFromPyTorch, TheKernelThatUsesACollectivesTensorWaitsForIt) {
  nodes[0].inputs = nodes[1].inputs = "[[5, 9, 0, 100, 4, 'cuda:0']]";
  nodes[2].inputs = "[[6, 9, 100, 50, 4, 'cuda:0']]";
  nodes[3].inputs = "[[7, 9, 90, 10, 4, 'cuda:0'], True]";
  EXPECT_EQ(micros_at("800Gbps"), 2600);
  EXPECT_NEAR(micros_at("100Gbps"), 2950, 50);

  std::filesystem::remove(folder.path("step.1.et"));
  EXPECT_TRUE(contains(error_of(encoded(nodes)), "the other ranks' files are missing"));
  EXPECT_EQ(run(encoded(nodes), {"job.0.gpus=4"}).jobs[0].bytes, Bytes(60'000'000));
}

TEST_F(ChakraFromPyTorch, WithoutTensorsTheRecordedTimesTell) {
  nodes[1].start = nodes[2].start = 100;
  nodes[1].micros = 700;
  nodes[3].start = 801;
  EXPECT_EQ(micros_at("800Gbps"), 2600);
  EXPECT_NEAR(micros_at("100Gbps"), 2950, 50);
}

TEST_F(ChakraFromPyTorch, WithNeitherTheNextKernelWaits) {
  EXPECT_NEAR(micros_at("100Gbps"), 3450, 50);
  EXPECT_TRUE(contains(prepare(ranks({nodes, nodes})).notes.at(0), "upper bound"));
}

TEST_F(Chakra, EveryLayoutOfJsonGivesTheBinaryTracesResult) {
  Node gather = collective(2, kAllGather, 5000);
  gather.after = {1};
  const std::vector nodes{Node{.id = 1, .numbers = {{"num_ops", 4'000'000'000}}}, gather};
  const sim::Result expected = run(ranks({nodes, nodes}));
  file_name = "step.0.json";
  for (
      const std::string_view layout : {
          R"({"workload_graph": [{"Id": 1, "NodeType": 4, "num_ops": 4000000000},
               {"Id": 2, "NodeType": 7, "data_deps": [1], "comm_type": 2, "comm_size": 5000}]})",
          R"({"nodes": [{"id": 1, "node_type": "comp_node", "num_ops": 4000000000},
               {"id": 2, "node_type": "coll_comm_node", "data_deps": [1], "comm_type": "ALL_GATHER", "comm_size": 5000}]})",
          R"({"version": "0.0.4"}{"id": "1", "name": "}{", "type": "COMP_NODE", "attr": [{"name": "num_ops", "int64Val": "4000000000"}]}{
               "id": "2", "type": "COMM_COLL_NODE", "dataDeps": ["1"],
               "attr": [{"name": "comm_type", "int64Val": "2"}, {"name": "comm_size", "uint64Val": "5000"}]})"}) {
    folder.write("step.1.json", layout);
    const sim::Result result = run(layout);
    EXPECT_EQ(result.time, expected.time) << layout;
    EXPECT_EQ(result.jobs[0].bytes, Bytes(10'000));
  }
  EXPECT_TRUE(contains(error_of(R"({"workload_graph": [{"Id": -1}]})"),
                       "node 1 of the list has a \"Id\" that is no whole number"));
}

TEST_F(Chakra, ASendOfAnotherRankShowsMisnamedFiles) {
  const Node send{.type = kSend, .numbers = {{"comm_src", 1}, {"comm_dst", 0}, {"comm_size", 8}}};
  EXPECT_TRUE(contains(error_of(ranks({{send}, {}})), "is a send by rank 1, but this is the file of rank 0"));
}

TEST_F(Chakra, ASendDoesNotWaitForItsReceive) {
  const auto exchange = [](std::int64_t peer) -> std::vector<Node> {
    return {
        {.id = 0, .type = kSend, .numbers = {{"comm_dst", peer}, {"comm_size", 500'000}, {"comm_type", 5}}},
        {.id = 1, .type = kReceive, .after = {0}, .numbers = {{"comm_src", peer}}}};
  };
  EXPECT_EQ(run(ranks({exchange(1), exchange(0)})).jobs[0].bytes, Bytes(1'000'000));
}

TEST_F(Chakra, MissingRankFilesAreNamed) {
  const std::string file = encoded({collective(0, kAllReduce, 4)});
  EXPECT_TRUE(contains(error_of(file), "the other ranks' files are missing"));
  EXPECT_TRUE(contains(error_of(encoded({{.type = kReceive, .numbers = {{"comm_src", 5}}}})),
                       "names rank 5, but rank files are missing"));
  folder.write("step.3.et", file);
  EXPECT_TRUE(contains(error_of(file), "none for 2 ranks below it, the first being rank 1"));
}

TEST_F(Chakra, ATarArchiveStandsForItsFiles) {
  folder.write("step.0.et", ranks({{collective(0, kAllReduce, 400)}, {collective(0, kAllReduce, 400)}}));
  ASSERT_EQ(std::system(("cd '" + folder.path() + "' && tar cf packed step.1.et step.0.et").c_str()), 0);
  file_name = "archive";
  EXPECT_EQ(run(folder.read("packed")).jobs[0].bytes, Bytes(800));
  EXPECT_TRUE(contains(error_of(folder.read("packed").substr(0, 1024)), "cut short"));
}

class ChakraArchive : public Chakra {
 protected:
  // Two ranks that reduce 400 bytes, in a folder whose name is too long for a plain tar header.
  std::string packed(const std::string& tar_options) {
    const std::string inner = std::string(90, 'd') + "/données-of-a-trace";
    const std::string rank = encoded({collective(0, kAllReduce, 400)});
    folder.write(inner + "/step.0.et", rank);
    folder.write(inner + "/step.1.et", rank);
    EXPECT_EQ(std::system(("cd '" + folder.path() + "' && tar cf packed -b1 " + tar_options + " d*").c_str()),
              0);
    file_name = "archive";
    return folder.read("packed");
  }
};

TEST_F(ChakraArchive, LongNamesAreReadInEveryDialect) {
  for (const std::string dialect : {"gnu", "pax", "ustar"})
    EXPECT_EQ(run(packed("--format=" + dialect)).jobs[0].bytes, Bytes(800)) << dialect;
}

TEST_F(ChakraArchive, ACutAnywhereBeforeTheClosingZerosIsRefused) {
  for (const std::string dialect : {"gnu", "pax", "ustar"}) {
    const std::string whole = packed("--format=" + dialect);
    for (std::size_t size = 512; size < whole.size() - 512; size += 256)
      EXPECT_TRUE(contains(error_of(whole.substr(0, size)), "tar archive is cut short")) << dialect << size;
  }
}

TEST_F(ChakraArchive, ADamagedHeaderIsRefused) {
  EXPECT_TRUE(contains(error_of(replaced(packed("--format=ustar"), "step.1.et", "step.1.xx")), "or damaged"));
}

TEST_F(ChakraArchive, ASparseFileCannotUnpackToMoreThanTheArchiveHolds) {
  std::filesystem::resize_file(folder.write("data.0.et", ""), std::uintmax_t{1} << 32);
  EXPECT_TRUE(contains(error_of(packed("--sparse")), "or damaged"));
}

TEST_F(Chakra, BrokenTracesAreRefusedWithTheCause) {
  const std::string good = encoded({{.id = 1, .micros = 5}});
  for (const auto& [file, message] : std::vector<std::pair<std::string, std::string>>{
           {encoded({{.id = 1, .after = {2}}, {.id = 2, .after = {1}}}),
            R"(cycle: "node 1" waits for "node 2")"},
           {encoded({{.id = 1}, {.id = 1}}), "two nodes have the id 1"},
           {encoded({{.type = kSend, .numbers = {{"comm_size", 8}}}}), "names no peer in comm_dst"},
           {encoded({{.type = kReceive, .numbers = {{"comm_src", 0}}}}), "no send matches rank 0's receive"},
           {encoded({collective(0, kGather, 8)}), "a gather or a scatter"},
           {encoded({collective(0, kAllReduce, -8)}), "negative"},
           {good.substr(0, good.size() - 1), "the node at byte 8 is cut short"},
           {encoded({}) + "\xff\xff\xff\xff\xff\xff\xff\xff\x7f", "cut short or damaged"},
           {good + std::string(100, '\0'), "a zero in place of the node"},
           {replaced(good, "0.0.4", "0.0.1"), "Schema 0.0.1"},
           {R"({"schema": "1.0.1", "nodes": []})", "raw PyTorch or Kineto trace"}}) {
    EXPECT_TRUE(contains(error_of(file), message));
  }
}

using ChakraSlow = Chakra;

TEST_F(ChakraSlow, NodesAreCountedBeforeTheyAreParsed) {
  std::string file = encoded({});
  for (std::size_t node = 0; node <= formats::kMaxChakraNodes; ++node) file += "\x02\x08\x01";
  EXPECT_TRUE(contains(error_of(file), "at most 10,000,000 nodes"));
}

}  // namespace
}  // namespace weft::test
