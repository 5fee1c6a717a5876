#include "sim/study/bill/prices.h"

#include <algorithm>
#include <array>
#include <span>

namespace weft::study {
namespace {

// docs/plan.md gives the source of each.
constexpr PartPrice kEthernetBox{topology::kEthernetSwitch, 52'000, 900};
constexpr auto kInfinibandBoxes = std::to_array<PartPrice>({{Rate::gbps(8'000), 18'740, 253},
                                                            {Rate::gbps(25'600), 32'870, 747},
                                                            {Rate::gbps(115'200), 149'939, 2900}});
constexpr PartPrice kDeepBufferedLeaf{Rate::gbps(30'400), 45'000, 600};
constexpr PartPrice kCellSwitch{Rate::gbps(102'400), 70'000, 1000};
constexpr auto kNics = std::to_array<PartPrice>(
    {{Rate::gbps(200), 1079, 18}, {Rate::gbps(400), 1499, 25}, {Rate::gbps(800), 2248, 55}});
// For a NIC that sprays, and a NIC or a leaf that keeps DGSQs. No price of either is public.
constexpr double kPremiumOfNewSilicon = 1.2;
constexpr Rate kUsualCable = Rate::gbps(800);

// The smallest that is large enough, or else the largest.
PartPrice product_for(std::span<const PartPrice> products, Rate size) {
  return *std::find_if(products.begin(), products.end() - 1,
                       [&](const PartPrice& product) { return product.size >= size; });
}

PartPrice resized(PartPrice part, Rate size) {
  const double factor = ratio(size, part.size);
  return {size, part.cost_usd * factor, part.power_w * factor, part.is_estimate};
}

Prices usual_prices(const sim::Scenario& scenario) {
  constexpr std::uint32_t kServersInRack = 4;
  const topology::ClusterSettings& cluster = scenario.cluster;
  const PartPrice box = scenario.transport.infiniband
                            ? product_for(kInfinibandBoxes, *scenario.fabric.switch_capacity)
                            : kEthernetBox;
  Prices prices{
      .leaf = box,
      .switch_box = box,
      .nic = resized(product_for(kNics, cluster.nic_rate), cluster.nic_rate),
      .transceiver = {kUsualCable, 879, 17},
      .copper = {kUsualCable, 175, 0},
      .active_copper = {kUsualCable, 900, 20},
      .copper_reach_m = 3,
      .active_copper_reach_m = 7,
      .rack_gpus = std::max({cluster.domain_size(), cluster.gpus_per_server * kServersInRack, 32U})};
  if (scenario.switching.kind == fabric::SwitchingKind::kCell) {
    prices.leaf = kDeepBufferedLeaf;
    prices.switch_box = kCellSwitch;
  }
  const bool has_containers = scenario.switching.kind == fabric::SwitchingKind::kContainer;
  const bool gsp_is_in_nic = has_containers && scenario.switching.container.in_nic;
  if (has_containers && !gsp_is_in_nic) prices.leaf.cost_usd *= kPremiumOfNewSilicon;
  if (gsp_is_in_nic || scenario.transport.kind == sim::TransportKind::kMrc)
    prices.nic.cost_usd *= kPremiumOfNewSilicon;
  return prices;
}

void take_quote(PartPrice& part, const Quotes::Part& quote, Rate usual_size) {
  if (!quote.cost_usd && !quote.power_w) return;
  part = resized(part, quote.size.value_or(usual_size));
  part.cost_usd = quote.cost_usd.value_or(part.cost_usd);
  part.power_w = quote.power_w.value_or(part.power_w);
  part.is_estimate = part.is_estimate && !(quote.cost_usd && quote.power_w);
}

void take_quotes(Prices& prices, const Quotes& quotes, Rate usual_switch, Rate nic_rate) {
  take_quote(prices.switch_box, quotes.switch_box, usual_switch);
  take_quote(prices.leaf, quotes.switch_box, usual_switch);
  take_quote(prices.leaf, quotes.leaf, usual_switch);
  take_quote(prices.nic, quotes.nic, nic_rate);
  take_quote(prices.transceiver, quotes.transceiver, kUsualCable);
  take_quote(prices.copper, quotes.copper, kUsualCable);
  take_quote(prices.active_copper, quotes.active_copper, kUsualCable);
  prices.copper_reach_m = quotes.copper_reach_m.value_or(prices.copper_reach_m);
  prices.active_copper_reach_m = quotes.active_copper_reach_m.value_or(prices.active_copper_reach_m);
  prices.fibre_usd = quotes.fibre_usd.value_or(prices.fibre_usd);
  prices.rack_gpus = quotes.rack_gpus.value_or(prices.rack_gpus);
}

}  // namespace

Prices prices_for(const sim::Scenario& scenario, const PriceList& list) {
  Prices prices = usual_prices(scenario);
  take_quotes(prices, list.common, topology::kEthernetSwitch, scenario.cluster.nic_rate);
  if (const auto own = list.by_design.find(scenario.design); own != list.by_design.end())
    take_quotes(prices, own->second, *scenario.fabric.switch_capacity, scenario.cluster.nic_rate);
  return prices;
}

}  // namespace weft::study
