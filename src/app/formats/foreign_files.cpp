#include "app/formats/foreign_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "app/formats/text/line_reader.h"
#include "core/text/text.h"

namespace weft::formats {
namespace {

struct ForeignFile {
  std::string_view name;
  std::string_view marks;  // texts that only it has, joined by "|"
  std::size_t needed;      // so many of them
  bool is_json;
  std::string_view advice;
};

constexpr auto kForeignFiles = std::to_array<ForeignFile>({
    {"ASTRA-sim's system configuration",
     R"(-implementation"|"scheduling-policy"|"preferred-dataset-splits"|"local-mem-bw"|"endpoint-delay")", 1,
     true,
     "A job's algorithm stands for its implementations, channels_per_nic for its splits and chunks, "
     "launch_delay for "
     "endpoint-delay, and gpu_tflops for peak-perf"},
    {"ASTRA-sim's remote memory configuration", R"("memory-type")", 1, true, "Remote memory is not modelled"},
    {"ASTRA-sim's logical topology", R"("logical-dims")", 1, true, "A job's dimensions stands for it"},
    {"ASTRA-sim's network configuration", R"("topologies-per-dim"|"units-count")", 1, true,
     "cluster.gpus_per_server, scale_up_rate and nic_rate stand for it, and a job's dimensions for "
     "units-count"},
    {"ASTRA-sim's network configuration", "npus_count:|topology:|bandwidth:", 3, false,
     "cluster.gpus_per_server, scale_up_rate and nic_rate stand for it, fabric.link_delay for latency, and a "
     "job's "
     "dimensions for npus_count"},
    {"a raw PyTorch or Kineto trace", R"("traceEvents"|"nodes")", 1, true,
     "Convert it with Chakra's chakra_trace_link and chakra_converter, and give one of the .et files"},
    {"the configuration of an ns-3 RDMA simulator",
     "CC_MODE|PACKET_PAYLOAD_SIZE|KMAX_MAP|ENABLE_QCN|TOPOLOGY_FILE", 2, false,
     "transport.congestion_control stands for CC_MODE, transport.mtu for PACKET_PAYLOAD_SIZE, switching.ecn "
     "for the "
     "maps, and fabric.switch_buffer for BUFFER_SIZE. Its topology and flow files are read as they are"},
    {"a workload of AICB for real clusters", "comm_type,|comm_group,|msg_size", 3, false,
     "Give the .txt that AICB writes for SimAI"},
    {"the CSV of rccl-tests", "numCycle,|collective,|inplace,", 3, false,
     "Give its printed output, or its JSON"},
    {"the output of iblinkinfo", "==(|Active/|LinkUp)", 3, false, "Give that of ibnetdiscover"},
    {"a list of InfiniBand nodes without their cables", " : 0x| ports ", 2, false,
     "Give the output of ibnetdiscover without options, or with -p"},
    {"a database of ibdiagnet", "START_NODES|END_NODES", 2, false, "Give the output of ibnetdiscover"},
    {"Slurm's slurm.conf", "SlurmctldHost=|ClusterName=|PartitionName=|NodeName=", 2, false,
     "Give its topology.conf"},
    {"Slurm's topology.yaml", "- topology:|cluster_default:", 2, false,
     "Give what `scontrol show topology` prints, or a topology.conf"},
    {"the output of nvidia-smi topo", "GPU0|CPU Affinity", 2, false,
     "cluster.gpu, gpus_per_server and nics_per_server describe a server"},
    {"a log of NCCL without results", " NCCL INFO | [0] |Channel |Init ", 3, false,
     "Give the output of nccl-tests, with its table"},
});

}  // namespace

void refuse_if_foreign(const TextFile& file) {
  constexpr int kStatements = 2000;
  const bool is_json = after_comments(file.text).starts_with('{');
  // Comments, and in TOML all values, are left out, since a scenario may well speak of these files.
  std::string head;
  LineReader lines(file);
  for (int count = 0; !is_json && count < kStatements && lines.next_line(); ++count) {
    if (lines.rest().find(" = ") == std::string_view::npos) head.append(lines.rest()).push_back('\n');
  }
  const std::string_view text = is_json ? file.text : head;
  for (const ForeignFile& foreign : kForeignFiles) {
    if (foreign.is_json != is_json) continue;
    const auto found = std::ranges::count_if(split(foreign.marks, '|'), [&](std::string_view mark) {
      return text.find(mark) != std::string_view::npos;
    });
    if (static_cast<std::size_t>(found) >= foreign.needed)
      throw InputError({file.path},
                       fmt::format("this is {}, which Weft does not read. {}", foreign.name, foreign.advice));
  }
}

void refuse_if_json_or_xml(const TextFile& file) {
  const std::string_view text = after_comments(file.text);
  if (text.starts_with('<')) throw InputError({file.path}, "this is XML or HTML, which Weft does not read");
  if (!text.starts_with('{') && !(text.starts_with('[') && after_comments(text.substr(1)).starts_with('{')))
    return;
  throw InputError(
      {file.path},
      "this is JSON, but none that Weft reads: expected a Chakra trace or its groups, the results of "
      "nccl-tests or rccl-tests, or a Hugging Face config. A scenario is TOML");
}

}  // namespace weft::formats
