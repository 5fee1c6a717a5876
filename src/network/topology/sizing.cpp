#include "network/topology/sizing.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/ev.h"
#include "core/text/quantity_text.h"
#include "core/text/text.h"

namespace weft::topology {
namespace {

// Ratios such as 1.1 have no exact binary form, and must not cost a port.
constexpr double kSlack = 1e-9;

std::uint32_t round_down(double ports) { return static_cast<std::uint32_t>(std::min(ports + kSlack, 1e9)); }
std::uint32_t round_up(double ports) {
  return static_cast<std::uint32_t>(std::clamp(std::ceil(ports - kSlack), 1.0, 1e9));
}

// The least power of two that, taken `levels` times over, gathers `pods` into one.
std::uint32_t even_fan_in(std::uint32_t pods, std::uint32_t levels) {
  for (std::uint32_t fan_in = 1;; fan_in *= 2) {
    std::uint32_t left = pods;
    for (std::uint32_t level = 0; level < levels; ++level) left = divide_up(left, fan_in);
    if (left == 1) return fan_in;
  }
}

std::uint32_t count_rails(const ClusterSettings& cluster, const FabricSettings& fabric) {
  const std::uint32_t rails = fabric.rails == kRailPerGpu ? cluster.gpus_per_server : fabric.rails;
  if (cluster.gpus_per_server % rails != 0) {
    throw SettingError({"fabric.rails", "cluster.gpus_per_server"},
                       fmt::format("{} rails cannot share a server's {} evenly: cluster.gpus_per_server must "
                                   "be a multiple of fabric.rails",
                                   rails, counted(cluster.gpus_per_server, "GPU")));
  }
  return std::min(rails, *cluster.gpus);
}

class Sizer {
 public:
  Sizer(const ClusterSettings& cluster, const FabricSettings& fabric)
      : fabric_(fabric),
        gpus_(*cluster.gpus + cluster.storage_nodes),
        rails_(count_rails(cluster, fabric)),
        planes_(count_planes(cluster.nic_rate, fabric)),
        port_rate_(cluster.nic_rate / planes_),
        switch_capacity_(fabric.switch_capacity.value_or(kEthernetSwitch)),
        radix_(ports_of(switch_capacity_)),
        leaf_radix_(fabric.leaf_capacity ? ports_of(*fabric.leaf_capacity)
                                         : round_up(radix_ * (1 + fabric.speed_up) / 2)) {}

  ClosShape size() {
    if (std::min(radix_, leaf_radix_) < 2) {
      throw SettingError(
          {"fabric.leaf_capacity", "fabric.switch_capacity", "cluster.nic_rate", "fabric.planes"},
          fmt::format("a switch of {} has fewer than two ports of {}",
                      to_text(std::min(switch_capacity_, leaf_capacity())), to_text(port_rate_)));
    }
    if (fabric_.tiers == 1U || (!fabric_.tiers && fits_one_switch())) {
      rails_ = 1;
      return finish({one_switch()});
    }
    size_leaf();
    std::uint32_t needed = 2;
    while (needed <= kMaxTiers && capacity(needed) < gpus_) ++needed;
    const std::uint32_t tiers = fabric_.tiers.value_or(std::min(needed, kMaxTiers));
    if (tiers < needed) refuse(tiers, capacity(tiers));
    return finish(stack(tiers, tiers > needed));
  }

 private:
  std::uint32_t ports_of(Rate capacity) const {
    return static_cast<std::uint32_t>(std::min<std::int64_t>(capacity / port_rate_, kMaxSwitchPorts));
  }

  Rate leaf_capacity() const {
    return fabric_.leaf_capacity.value_or(fabric_.speed_up == 1 ? switch_capacity_
                                                                : port_rate_ * leaf_radix_);
  }

  // The ports of a switch that is alone.
  std::uint32_t lone_radix() const { return fabric_.leaf_capacity ? leaf_radix_ : radix_; }

  double oversubscription(std::uint32_t tier) const {
    return tier < fabric_.oversubscription.size() ? fabric_.oversubscription[tier] : 1.0;
  }

  // The most ports that can face down while the tier keeps its oversubscription.
  std::uint32_t most_down_ports(std::uint32_t tier) const {
    const double ratio = oversubscription(tier) / (tier == 0 ? fabric_.speed_up : 1);
    const std::uint32_t radix = tier == 0 ? leaf_radix_ : radix_;
    return std::clamp(round_down(radix * ratio / (1 + ratio)), 1U, radix - 1);
  }

  bool fits_one_switch() const {
    return gpus_ <= std::min(lone_radix(), fabric_.leaf_down.value_or(lone_radix())) && !fabric_.leaf_up &&
           !fabric_.spines;
  }

  ClosTier one_switch() const {
    const std::uint32_t room = std::min(lone_radix(), fabric_.leaf_down.value_or(lone_radix()));
    if (gpus_ > room) refuse(1, room);
    if (fabric_.leaf_up || fabric_.spines) {
      throw SettingError({"fabric.leaf_up", "fabric.spines"},
                         "a fabric of one tier has no uplinks and no spines");
    }
    return {.children = gpus_};
  }

  void size_leaf() {
    const double ratio = oversubscription(0);
    if (fabric_.leaf_down) {
      leaf_down_ = *fabric_.leaf_down;
    } else if (fabric_.leaf_up) {
      leaf_down_ = std::max(1U, round_down(*fabric_.leaf_up * ratio / fabric_.speed_up));
    } else {
      leaf_down_ = most_down_ports(0);
    }
    scale_model_ = leaf_down_ < most_down_ports(0);
    // A short rail would leave its leaf with more uplinks than the oversubscription asks for.
    if (rails_ > 1 && !fabric_.leaf_down && !fabric_.leaf_up && !fabric_.spines) {
      leaf_down_ = std::min(leaf_down_, divide_up(gpus_, rails_));
    }
    leaf_up_ = fabric_.leaf_up.value_or(round_up(leaf_down_ * fabric_.speed_up / ratio));
    if (!fabric_.leaf_up && fabric_.speed_up != 1 && fabric_.spines) {
      leaf_up_ = divide_up(leaf_up_, *fabric_.spines) * *fabric_.spines;
    }
    if (fabric_.leaf_down && fabric_.leaf_up && ratio != 1 && leaf_up_ != round_up(leaf_down_ / ratio)) {
      throw SettingError(
          {"fabric.oversubscription", "fabric.leaf_up"},
          fmt::format("{} ports down and {} up are not oversubscribed {} to 1", leaf_down_, leaf_up_, ratio));
    }
    if (leaf_down_ + leaf_up_ > leaf_radix_) {
      throw SettingError(
          {"fabric.leaf_down", "fabric.leaf_up", "fabric.oversubscription", "fabric.leaf_capacity",
           "fabric.switch_capacity"},
          fmt::format("a leaf needs {} ports down and {} up, but a switch of {} has {} ports of {}; lower "
                      "leaf_down, or raise oversubscription or switch_capacity",
                      leaf_down_, leaf_up_, to_text(leaf_capacity()), leaf_radix_, to_text(port_rate_)));
    }
    if (fabric_.spines && leaf_up_ % *fabric_.spines != 0) {
      throw SettingError({"fabric.spines"},
                         fmt::format("a leaf's {} uplinks cannot be shared evenly among {} spines", leaf_up_,
                                     *fabric_.spines));
    }
  }

  std::uint32_t least_bundle(std::uint32_t tier) const {
    return tier == 1 && fabric_.spines ? leaf_up_ / *fabric_.spines : 1;
  }

  std::uint32_t most_children(std::uint32_t tier, std::uint32_t tiers) const {
    return (tier + 1 == tiers ? radix_ : most_down_ports(tier)) / least_bundle(tier);
  }

  std::uint64_t capacity(std::uint32_t tiers) const {
    std::uint64_t leaves = 1;
    for (std::uint32_t tier = 1; tier < tiers; ++tier) leaves *= most_children(tier, tiers);
    return (leaves - leaves % rails_) * leaf_down_;
  }

  std::uint32_t rail_leaves() const { return divide_up(divide_up(gpus_, rails_), leaf_down_); }

  // The leaves in a pod of tier 1, such that it holds whole rails, if the tiers above can join those pods.
  std::optional<std::uint32_t> pod_of_whole_rails(std::uint32_t tiers, bool spread) const {
    const std::uint32_t most_rails = std::min(most_children(1, tiers) / rail_leaves(), rails_);
    if (rails_ == 1 || most_rails == 0) return std::nullopt;
    std::uint32_t most_pods = 1;
    for (std::uint32_t tier = 2; tier < tiers; ++tier) most_pods *= most_children(tier, tiers);
    const std::uint32_t pods = spread ? std::min(rails_, most_pods) : divide_up(rails_, most_rails);
    const std::uint32_t rails = divide_up(rails_, pods);
    if (pods > most_pods || rails > most_rails) return std::nullopt;
    return rails * rail_leaves();
  }

  // Full leaves get as few top switches as have the ports, though two at least. Leaves that the user made
  // smaller than the switch allows are a scale model, and keep one link to each.
  std::uint32_t top_bundle(std::uint32_t tier, std::uint32_t uplinks, std::uint32_t children) const {
    if (tier == 1 && fabric_.spines) return least_bundle(tier);
    if (scale_model_) return 1;
    std::uint32_t bundle = std::max(1U, std::min(radix_ / children, uplinks / 2));
    while (uplinks % bundle != 0) --bundle;
    return bundle;
  }

  // With more tiers than the cluster needs, full pods would leave the upper ones idle; `spread` shrinks them.
  std::vector<ClosTier> stack(std::uint32_t tiers, bool spread) const {
    std::vector<ClosTier> result{{.children = leaf_down_}};
    std::uint32_t pods = rails_ * rail_leaves();
    std::uint32_t uplinks = leaf_up_;
    for (std::uint32_t tier = 1; tier + 1 < tiers; ++tier) {
      const std::uint32_t bundle = least_bundle(tier);
      std::uint32_t children = most_children(tier, tiers);
      if (children == 0) refuse(tiers, 0);
      if (spread) children = std::min({children, even_fan_in(pods, tiers - tier), divide_up(pods, 2U)});
      if (tier == 1) children = pod_of_whole_rails(tiers, spread).value_or(children);
      result.push_back({children, uplinks / bundle, bundle});
      pods = divide_up(pods, children);
      uplinks = round_up(children * bundle / oversubscription(tier));
    }
    const std::uint32_t bundle = top_bundle(tiers - 1, uplinks, pods);
    if (pods * bundle > radix_) refuse(tiers, capacity(tiers));
    result.push_back({pods, uplinks / bundle, bundle});
    return result;
  }

  [[noreturn]] void refuse(std::uint32_t tiers, std::uint64_t room) const {
    throw SettingError(
        {"fabric.tiers", "fabric.spines", "fabric.leaf_down", "fabric.switch_capacity", "cluster.gpus"},
        fmt::format(
            "{} GPUs do not fit: {} of {}-port switches, as set, can hold {}; add tiers or planes, or "
            "raise leaf_down, spines, oversubscription or switch_capacity",
            gpus_, tiers == 1 ? "one tier" : fmt::format("{} tiers", tiers), radix_, room));
  }

  static Time for_tier(const std::vector<Time>& values, const char* key, std::size_t tier,
                       std::size_t tiers) {
    if (values.size() == 1) return values.front();
    if (values.size() != tiers) {
      throw SettingError(
          {key}, fmt::format("{} has {} values, but the fabric has {}: give one, or one for each", key,
                             values.size(), counted(tiers, "tier")));
    }
    return values[tier];
  }

  ClosShape finish(std::vector<ClosTier> tiers) const {
    const std::vector<double>& ratios = fabric_.oversubscription;
    if (ratios.size() > tiers.size()) {
      throw SettingError({"fabric.oversubscription"},
                         fmt::format("fabric.oversubscription has {} values, but the fabric has {}",
                                     ratios.size(), counted(tiers.size(), "tier")));
    }
    if (tiers.size() > 1 && ratios.size() == tiers.size() && ratios.back() != 1) {
      throw SettingError(
          {"fabric.oversubscription"},
          "the last value of fabric.oversubscription is for the top tier, which has no uplinks: "
          "the first value is the leaves'");
    }
    for (std::size_t tier = 0; tier < tiers.size(); ++tier) {
      tiers[tier].link_rate = port_rate_;
      tiers[tier].link_delay = for_tier(fabric_.link_delay, "fabric.link_delay", tier, tiers.size());
      tiers[tier].switch_delay = for_tier(fabric_.switch_delay, "fabric.switch_delay", tier, tiers.size());
    }
    const bool is_small =
        tiers.size() == 1 ? fabric_.leaf_down.value_or(lone_radix()) < most_down_ports(0) : scale_model_;
    return {.gpus = gpus_,
            .planes = planes_,
            .tiers = std::move(tiers),
            .rails = rails_,
            .is_full_scale = !is_small};
  }

  const FabricSettings& fabric_;
  std::uint32_t gpus_;
  std::uint32_t rails_;
  std::uint32_t planes_;
  Rate port_rate_;
  Rate switch_capacity_;
  std::uint32_t radix_;
  std::uint32_t leaf_radix_;
  std::uint32_t leaf_down_ = 0;
  std::uint32_t leaf_up_ = 0;
  bool scale_model_ = false;  // the user made the leaves smaller than the switch allows
};

ClosShape size_with_rails_that_fit(const ClusterSettings& cluster, FabricSettings fabric) {
  fabric.rails = 1;
  ClosShape plain = Sizer(cluster, fabric).size();
  for (fabric.rails = cluster.gpus_per_server; fabric.rails > 1; --fabric.rails) {
    try {
      ClosShape shape = Sizer(cluster, fabric).size();
      if (shape.tiers.size() == plain.tiers.size()) return shape;
    } catch (const SettingError&) {
      continue;  // they do not divide a server, or their part-full leaves are too many for the spines
    }
  }
  return plain;
}

}  // namespace

std::uint32_t count_planes(Rate nic_rate, const FabricSettings& fabric) {
  if (fabric.planes) return *fabric.planes;
  if (!fabric.plane_rate) return 1;
  return static_cast<std::uint32_t>(std::clamp<std::int64_t>(nic_rate / *fabric.plane_rate, 1, kMaxPlanes));
}

ClosShape size_clos(const ClusterSettings& cluster, const FabricSettings& fabric) {
  return fabric.rails == kRailsThatFit ? size_with_rails_that_fit(cluster, fabric)
                                       : Sizer(cluster, fabric).size();
}

std::optional<std::string> note_on_rails(const ClosShape& shape, const ClusterSettings& cluster,
                                         const FabricSettings& fabric) {
  if (fabric.rails == kRailsThatFit && shape.tiers.size() > 1 &&
      shape.rails < std::min(cluster.gpus_per_server, shape.gpus)) {
    return fmt::format("The fabric has {}, as one for each of a server's {} GPUs would need more tiers.",
                       counted(shape.rails, "rail"), cluster.gpus_per_server);
  }
  if (!promises_rails(fabric) && shape.rails == 1) return std::nullopt;
  if (cluster.gpus_per_server == 1) {
    return "Servers have one GPU, so there is one rail, which is a plain Clos. Set cluster.gpus_per_server.";
  }
  if (shape.tiers.size() == 1) {
    return "One switch holds every GPU, so there are no rails. Set fabric.leaf_down or fabric.tiers to have "
           "them.";
  }
  if (shape.tiers.size() == 2 || shape.tiers[1].children % leaves_per_rail(shape) == 0) return std::nullopt;
  return fmt::format(
      "A rail has {} leaves and a pod of tier 1 holds {}, so some same-rail traffic goes above "
      "tier 1.",
      leaves_per_rail(shape), shape.tiers[1].children);
}

void describe_clos(const ClosShape& shape, ClusterSettings& cluster, FabricSettings& fabric) {
  const std::vector<ClosTier>& tiers = shape.tiers;
  cluster.gpus = shape.gpus - shape.storage_nodes;
  cluster.nic_rate = tiers.front().link_rate * shape.planes;
  fabric.planes = shape.planes;
  fabric.rails = shape.rails;
  fabric.tiers = static_cast<std::uint32_t>(tiers.size());
  fabric.leaf_down = tiers.front().children;
  fabric.link_delay.clear();
  fabric.switch_delay.clear();
  for (const ClosTier& tier : tiers) {
    fabric.link_delay.push_back(tier.link_delay);
    fabric.switch_delay.push_back(tier.switch_delay);
  }
  if (tiers.size() == 1) return;
  fabric.leaf_up = tiers[1].width * tiers[1].bundle;
  fabric.spines = tiers[1].width;
  fabric.oversubscription.clear();
  for (std::size_t tier = 0; tier + 1 < tiers.size(); ++tier) {
    const ClosTier& own = tiers[tier];
    const ClosTier& above = tiers[tier + 1];
    fabric.oversubscription.push_back(
        ratio(own.link_rate * own.children * own.bundle, above.link_rate * above.width * above.bundle));
  }
}

}  // namespace weft::topology
