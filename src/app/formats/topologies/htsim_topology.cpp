// htsim's fat-tree description (.topo): one plane of two or three tiers.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "app/formats/format.h"
#include "app/formats/text/input_limits.h"
#include "app/formats/text/line_reader.h"
#include "app/formats/text/names.h"
#include "core/text/number_text.h"
#include "core/text/text.h"
#include "network/topology/settings.h"

namespace weft::formats {
namespace {

struct Keyword {
  std::string_view name;
  std::uint64_t min = 0;
  std::uint64_t max = 0;
};

constexpr std::uint64_t kMaxNs = kMaxDelay / Time::ns(1);
constexpr std::uint64_t kMaxPorts = topology::kMaxSwitchPorts;
constexpr std::uint64_t kMaxBytes = kMaxTransfer.count();

constexpr Keyword kNodes{"Nodes", 1, topology::kMaxGpus};
constexpr Keyword kTiers{"Tiers", 2, 3};
constexpr Keyword kPodsize{"Podsize", 1, topology::kMaxGpus};
constexpr std::array kHeaderKeywords{kNodes, kTiers, kPodsize};

constexpr Keyword kSpeed{"Downlink_speed_Gbps", 1, kMaxRate / Rate::gbps(1)};
constexpr Keyword kLinkLatency{"Downlink_Latency_ns", 1, kMaxNs};
constexpr Keyword kSwitchLatency{"Switch_Latency_ns", 0, kMaxNs};
constexpr Keyword kRadixDown{"Radix_Down", 1, kMaxPorts};
constexpr Keyword kRadixUp{"Radix_Up", 0, kMaxPorts};
constexpr Keyword kOversubscribed{"Oversubscribed", 1, kMaxPorts};
constexpr Keyword kBundle{"Bundle", 1, kMaxPorts};
constexpr Keyword kQueueDown{"Queue_Down", 0, kMaxBytes};
constexpr Keyword kQueueUp{"Queue_Up", 0, kMaxBytes};
constexpr std::array kTierKeywords{kSpeed,          kLinkLatency, kSwitchLatency, kRadixDown, kRadixUp,
                                   kOversubscribed, kBundle,      kQueueDown,     kQueueUp};

// The header, or the attributes of one tier.
class Block {
 public:
  Block(std::string name, Location where) : name_(std::move(name)), where_(std::move(where)) {}

  // False if the line starts with none of the keywords.
  bool read_line(LineReader& lines, std::span<const Keyword> keywords) {
    for (const Keyword& keyword : keywords) {
      if (!lines.take_if(keyword.name)) continue;
      const Given given{lines.take_whole(keyword.name, keyword.min, keyword.max), lines.line()};
      if (!given_.emplace(keyword.name, given).second) {
        lines.fail(fmt::format("{} is given twice in {}", keyword.name, name_));
      }
      return true;
    }
    return false;
  }

  bool has(const Keyword& keyword) const { return given_.contains(keyword.name); }

  std::uint32_t get(const Keyword& keyword) const {
    if (!has(keyword)) throw InputError(where_, fmt::format("{} lacks {}", name_, keyword.name));
    return static_cast<std::uint32_t>(given_.at(keyword.name).value);
  }
  std::uint32_t get_or(const Keyword& keyword, std::uint32_t fallback) const {
    return has(keyword) ? get(keyword) : fallback;
  }

  Location where(const Keyword& keyword) const {
    return has(keyword) ? Location{where_.file, given_.at(keyword.name).line} : where_;
  }
  [[noreturn]] void reject(const Keyword& keyword, const std::string& cause) const {
    throw InputError(where(keyword), fmt::format("{} is {}, but {}", keyword.name, get(keyword), cause));
  }

 private:
  struct Given {
    std::uint64_t value = 0;
    std::uint32_t line = 0;
  };

  std::string name_;
  Location where_;
  std::map<std::string_view, Given> given_;
};

struct Blocks {
  Block header;
  std::map<std::uint64_t, Block> tiers;
};

std::string unknown_keyword(std::string_view word, std::span<const Keyword> keywords) {
  Names known{"Tier"};
  for (const Keyword& keyword : keywords) known.emplace_back(keyword.name);
  return unknown_name("keyword", word, known);
}

// htsim ignores what follows a value. A further number is more likely a slip, as in "1 024".
void check_end_of_line(const LineReader& lines, Warnings& warnings) {
  if (lines.rest().empty()) return;
  if (starts_with_digit(lines.rest())) {
    lines.fail(fmt::format("expected one number, but {} follows it", in_quotes(lines.rest())));
  }
  warn(warnings, lines.where(), fmt::format("{} after the value is ignored", in_quotes(lines.rest())));
}

void start_tier(LineReader& lines, Blocks& blocks, Block*& current) {
  const std::uint64_t tier = lines.take_whole("Tier", 0, blocks.header.get(kTiers) - 1);
  const auto [place, is_new] = blocks.tiers.try_emplace(tier, fmt::format("tier {}", tier), lines.where());
  if (!is_new) lines.fail(fmt::format("tier {} is described twice", tier));
  current = &place->second;
}

Blocks read_blocks(const TextFile& file, Warnings& warnings) {
  Blocks blocks{Block("the header", {file.path, 1}), {}};
  Block* tier = nullptr;
  for (LineReader lines(file); lines.next_line();) {
    if (lines.take_if("Tier")) {
      start_tier(lines, blocks, tier);
    } else if (tier != nullptr) {
      if (!tier->read_line(lines, kTierKeywords)) lines.fail(unknown_keyword(lines.peek(), kTierKeywords));
    } else if (!blocks.header.read_line(lines, kHeaderKeywords)) {
      warn(warnings, lines.where(), "line ignored: " + unknown_keyword(lines.peek(), kHeaderKeywords));
      continue;
    }
    check_end_of_line(lines, warnings);
  }
  for (std::uint32_t number = 0; number < blocks.header.get(kTiers); ++number) {
    if (!blocks.tiers.contains(number)) {
      blocks.header.reject(kTiers, fmt::format("the file has no \"Tier {}\"", number));
    }
  }
  return blocks;
}

topology::ClosTier cable_tier(const Block& tier, const Block* below) {
  const std::uint32_t bundle = tier.get_or(kBundle, 1);
  if (below == nullptr && bundle != 1) tier.reject(kBundle, "a host has one link");
  const std::string uneven = fmt::format("that is no whole number of bundles of {}", bundle);
  if (tier.get(kRadixDown) % bundle != 0) tier.reject(kRadixDown, uneven);
  if (below != nullptr && below->get(kRadixUp) == 0) below->reject(kRadixUp, "there is a tier above");
  if (below != nullptr && below->get(kRadixUp) % bundle != 0) below->reject(kRadixUp, uneven);
  if (tier.get(kRadixDown) + tier.get_or(kRadixUp, 0) > kMaxPorts) {
    tier.reject(kRadixUp, fmt::format("a switch has at most {} ports in all", kMaxPorts));
  }
  return {.children = tier.get(kRadixDown) / bundle,
          .width = below == nullptr ? 1 : below->get(kRadixUp) / bundle,
          .bundle = bundle,
          .link_rate = Rate::gbps(tier.get(kSpeed)),
          .link_delay = Time::ns(tier.get(kLinkLatency)),
          .switch_delay = Time::ns(tier.get_or(kSwitchLatency, 0))};
}

// The ports decide the wiring; Nodes and Podsize must agree with them.
void check_sizes(const Blocks& blocks, const topology::ClosShape& shape) {
  const Block& header = blocks.header;
  const bool has_pods = shape.tiers.size() == 3;
  const std::uint32_t pod = has_pods ? header.get(kPodsize) : header.get_or(kPodsize, shape.gpus);
  if (!has_pods && pod != shape.gpus) header.reject(kPodsize, "with two tiers it must equal Nodes");
  if (shape.gpus % pod != 0)
    header.reject(kPodsize, fmt::format("{} hosts do not fill such pods", shape.gpus));
  const std::uint32_t on_leaf = shape.tiers[0].children;
  if (pod % on_leaf != 0) {
    blocks.tiers.at(0).reject(kRadixDown, fmt::format("a pod of {} hosts does not fill such leaves", pod));
  }
  const auto check_children = [&](std::size_t tier, std::uint32_t count, std::string_view noun) {
    if (shape.tiers[tier].children == count) return;
    const std::uint64_t bundle = shape.tiers[tier].bundle;
    blocks.tiers.at(tier).reject(
        kRadixDown, fmt::format("{} {} with Bundle {} need {}", count, noun, bundle, count * bundle));
  };
  check_children(1, pod / on_leaf, "leaves");
  if (has_pods) check_children(2, shape.gpus / pod, "pods");
}

void check_oversubscription(const Block& tier, const Block& above) {
  if (!tier.has(kOversubscribed)) return;
  const std::uint64_t down = std::uint64_t{tier.get(kRadixDown)} * tier.get(kSpeed);
  const std::uint64_t up = std::uint64_t{tier.get(kRadixUp)} * above.get(kSpeed);
  if (down / up == tier.get(kOversubscribed)) return;
  // htsim itself wants the ratio of the ports, whatever their speeds.
  if (tier.get(kRadixDown) / tier.get(kRadixUp) == tier.get(kOversubscribed)) return;
  tier.reject(kOversubscribed, fmt::format("the ports give {} Gb/s down and {} Gb/s up", down, up));
}

bool looks_like_htsim_topology(const TextFile& file) {
  bool has_own_mark = false;
  const bool fits = mostly(file, [&](LineReader& lines) {
    if (lines.rest().find_first_of("=\"") != std::string_view::npos) return false;
    const bool is_own = lines.take_if("Tiers") || lines.take_if("Podsize") || lines.take_if("Tier");
    has_own_mark = has_own_mark || is_own;
    return is_own || lines.take_if(kNodes.name) ||
           std::ranges::any_of(kTierKeywords,
                               [&](const Keyword& keyword) { return lines.take_if(keyword.name); });
  });
  return fits && has_own_mark;
}

Input::Content read_htsim_topology(const TextFile& file, Warnings& warnings) {
  const Blocks blocks = read_blocks(file, warnings);
  topology::ClosShape shape{.gpus = blocks.header.get(kNodes)};
  const Block* below = nullptr;
  for (const auto& [number, tier] : blocks.tiers) {
    shape.tiers.push_back(cable_tier(tier, below));
    if (below != nullptr) check_oversubscription(*below, tier);
    for (const Keyword& queue : {kQueueDown, kQueueUp}) {
      if (!tier.has(queue)) continue;
      warn(warnings, tier.where(queue),
           fmt::format("{} is ignored, as in htsim; switching.data_queue sets the queues", queue.name));
    }
    below = &tier;
  }
  check_sizes(blocks, shape);
  return shape;
}

}  // namespace

const Format kHtsimTopology{"an htsim topology", looks_like_htsim_topology, read_htsim_topology};

}  // namespace weft::formats
