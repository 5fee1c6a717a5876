#include "fuzz/targets.h"

#include <array>

#include "fuzz/text_formats.h"

namespace weft::fuzz {
namespace {

template <const formats::Format& Format>
bool try_as(std::string_view bytes) {
  return try_format(Format, bytes);
}

constexpr auto kTargets = std::to_array<Target>({
    {"quantities", try_quantities},
    {"scenario", try_as<formats::kScenario>},
    {"htsim_topology", try_as<formats::kHtsimTopology>},
    {"htsim_traffic", try_as<formats::kHtsimTraffic>},
    {"ns3_topology", try_as<formats::kNs3Topology>},
    {"ns3_flows", try_as<formats::kNs3Flows>},
    {"size_cdf", try_as<formats::kSizeCdf>},
    {"goal", try_as<formats::kGoal>},
    {"chakra", try_chakra},
    {"simai", try_as<formats::kSimai>},
    {"nccl_log", try_as<formats::kNcclLog>},
    {"nccl_json", try_as<formats::kNcclJson>},
    {"ibnetdiscover", try_as<formats::kIbNetDiscover>},
    {"slurm_topology", try_as<formats::kSlurmTopology>},
    {"hugging_face", try_as<formats::kHuggingFace>},
    {"packet_decoder", try_packet_decoder},
    {"mrc_receiver", try_mrc_receiver},
    {"messages", try_messages},
});

}  // namespace

bool Target::accepts(std::string_view bytes) const {
  try {
    return body(bytes);
  } catch (const InputError&) {
    return false;
  }
}

std::span<const Target> targets() { return kTargets; }

}  // namespace weft::fuzz
