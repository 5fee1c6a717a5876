#include "app/formats/text/unmodelled.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string>

#include "core/text/text.h"

namespace weft::formats {
namespace {

struct Topic {
  std::string_view words;  // joined by blanks; a "_" stands for any mark between two words
  std::string_view sentence;
};

constexpr auto kTopics = std::to_array<Topic>({
    {"dragonfly torus hyperx jellyfish slimfly slim_fly hypercube expander polarfly bcube",
     "Weft sizes only Clos fabrics, and others are not modelled by name. Give any graph as a link list in "
     "fabric.file"},
    {"ocs optical_circuit circuit_switch circuit_switching reconfiguration rotornet",
     "optical circuit switching is not modelled"},
    {"tcp udp quic efa srd falcon slingshot omnipath omni_path iwarp homa ndp eqds ttpoe gloo",
     "that transport is not modelled. `weft designs` lists those that are"},
    {"bbr cubic reno powertcp poseidon bolt qcn", "that congestion control is not modelled"},
    {"conga conweave letflow presto hula drill wcmp ugal valiant", "that way of balancing is not modelled"},
    {"pcie numa cpu cpus gpudirect gdr host_memory iommu cxl",
     "the inside of a server, beyond its scale-up network, is not modelled. Its delay is part of "
     "library.nic_latency"},
    {"fec serdes",
     "forward error correction is not modelled. A fault's bit_error_rate stands for the errors that are "
     "left"},
    {"encryption ipsec macsec psp tls", "encryption is not modelled"},
    {"vxlan evpn vlan overlay", "overlays and virtual networks are not modelled. Classes keep jobs apart"},
    {"bgp ospf bfd opensm subnet_manager",
     "routing protocols are not modelled. Only the time that they take to converge is"},
    {"multicast", "multicast in the fabric is not modelled"},
    {"temperature thermal cooling power_cap throttling",
     "heat and throttling are not modelled. A straggler fault slows a GPU"},
    {"offload offloading nvme dataloader data_loader", "offloading and the loading of data are not modelled"},
    {"lora fp4 int4 int8 quantization compression sparsity", "that way of training is not modelled"},
    {"msccl mscclpp nvshmem deepep ibgda oneccl", "that library is not modelled"},
});

}  // namespace

std::optional<std::string_view> why_unmodelled(std::string_view name) {
  std::string words = fmt::format("_{}_", lower_case(name));
  std::ranges::replace_if(words, [](char c) { return c == '.' || c == '-' || c == ' ' || c == '+'; }, '_');
  for (const Topic& topic : kTopics) {
    for (const std::string_view word : split(topic.words, ' ')) {
      if (words.find(fmt::format("_{}_", word)) != std::string::npos) return topic.sentence;
    }
  }
  return std::nullopt;
}

}  // namespace weft::formats
