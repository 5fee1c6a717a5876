#include "app/report/plan.h"

#include <fmt/core.h>

#include <cmath>

#include "app/report/output/json.h"
#include "app/report/output/text_table.h"
#include "app/report/run/result_tree.h"
#include "app/report/run/summary.h"
#include "core/text/quantity_text.h"
#include "core/text/text.h"
#include "sim/study/bill/bill.h"

namespace weft::report {
namespace {

Value part_tree(const char* size_key, const study::PartPrice& part) {
  return Value::table(
      {{size_key, to_text(part.size)}, {"cost_usd", part.cost_usd}, {"power_w", part.power_w}});
}

std::string tiers_table(const study::Bill& bill) {
  std::vector<Row> rows{{"Tier", "Switches", "Ports down", "Ports up"}};
  for (const study::TierBill& tier : bill.tiers) {
    rows.push_back({std::to_string(rows.size() - 1), grouped(tier.switches), grouped(tier.most_ports_down),
                    grouped(tier.most_ports_up)});
  }
  return text_table(rows, "lrrr");
}

std::string figures_table(const study::Bill& bill, double gpus) {
  std::vector<Row> rows{{"Transceivers", grouped(bill.transceivers),
                         fmt::format("{:.3g} for each GPU", static_cast<double>(bill.transceivers) / gpus)}};
  if (bill.paths) rows.push_back({"Paths between two NICs", grouped(*bill.paths), "if they meet at the top"});
  rows.push_back({"Switches on the longest path", grouped(bill.switches_on_longest_path)});
  rows.push_back({"Lost with one NIC link", readable_percent(bill.nic_link_share), "of that NIC's rate"});
  if (bill.uplink_share) {
    rows.push_back({"Lost with one uplink", readable_percent(*bill.uplink_share), "of that leaf's uplinks"});
  }
  const auto add = [&](const char* name, double study::Expense::* figure, std::string (*show)(double)) {
    const std::string in_use = show(bill.expense.*figure);
    const std::string whole = show(bill.with_idle_ports.*figure);
    rows.push_back({name, in_use,
                    fmt::format("{} for each GPU{}", show(bill.expense.*figure / gpus),
                                whole == in_use ? "" : fmt::format("; {} with idle ports", whole))});
  };
  add("Power", &study::Expense::power_kw, readable_power);
  add("Cost", &study::Expense::cost_usd, readable_cost);
  return text_table(rows, "lrl");
}

Value prices_tree(const study::Prices& prices, const study::Bill& bill) {
  const auto cable = [](const study::PartPrice& price, double reach_m) {
    Value tree = part_tree("rate", price);
    tree.set("reach_m", reach_m);
    return tree;
  };
  return Value::table({{"estimated", bill.has_estimates()},
                       {"switch", part_tree("capacity", prices.switch_box)},
                       {"leaf", part_tree("capacity", prices.leaf)},
                       {"nic", part_tree("rate", prices.nic)},
                       {"transceiver", part_tree("rate", prices.transceiver)},
                       {"copper", cable(prices.copper, prices.copper_reach_m)},
                       {"active_copper", cable(prices.active_copper, prices.active_copper_reach_m)},
                       {"cable", Value::table({{"cost_usd", prices.fibre_usd}})},
                       {"rack", Value::table({{"gpus", prices.rack_gpus}})}});
}

Value item_tree(const study::BillItem& item) {
  return Value::table({{"part", item.part},
                       {"size", to_text(item.size)},
                       {"count", item.count},
                       {"cost_usd", item.expense.cost_usd},
                       {"power_kw", item.expense.power_kw},
                       {"estimated", item.is_estimate}});
}

std::string bill_text(const study::Bill& bill) {
  std::vector<Row> rows{{"Part", "Size", "Count", "Each", "Cost", "Power", ""}};
  for (const study::BillItem& item : bill.items) {
    rows.push_back(
        {std::string(item.part), to_text(item.size),
         item.count == std::round(item.count) ? rounded_count(item.count) : fmt::format("{:.2f}", item.count),
         readable_cost(item.expense.cost_usd / item.count), readable_cost(item.expense.cost_usd),
         readable_power(item.expense.power_kw), item.is_estimate ? "ESTIMATED" : ""});
  }
  return fmt::format("{}{}{}", text_table(rows, "lrrrrrl"),
                     bill.has_whole_parts ? "" : "Only the ports in use are counted, as in a scale model.\n",
                     bill.has_estimates() ? "Give your own prices with --prices FILE.\n" : "");
}

}  // namespace

std::string readable_cost(double usd) {
  if (usd < 999'999.5) return '$' + grouped(static_cast<std::uint64_t>(std::round(usd)));
  return usd < 999.5e6 ? fmt::format("${:.3g}M", usd / 1e6) : fmt::format("${:.2f}B", usd / 1e9);
}

std::string readable_power(double kw) {
  if (kw < 0.9995) return fmt::format("{:.0f} W", kw * 1000);
  return kw < 999.95 ? fmt::format("{:.1f} kW", kw) : fmt::format("{:.2f} MW", kw / 1000);
}

Value plan_tree(const sim::Setup& setup, const study::PriceList& prices) {
  const study::Prices own = study::prices_for(setup.scenario, prices);
  const study::Bill bill = study::bill_of(setup, own);
  Value tree = Value::table({{"format", kFormat}, {"design", setup.scenario.design}});
  Value& fabric = tree.set("fabric", fabric_tree(sim::summarize_fabric(setup)));
  fabric.set("transceivers", bill.transceivers);
  fabric.set("power_kw", bill.expense.power_kw);
  fabric.set("cost_usd", bill.expense.cost_usd);
  fabric.set("with_idle_ports", Value::table({{"power_kw", bill.with_idle_ports.power_kw},
                                              {"cost_usd", bill.with_idle_ports.cost_usd}}));
  fabric.set("whole_parts", bill.has_whole_parts);
  fabric.set("estimated", bill.has_estimates());
  fabric.set("rails", setup.scenario.given_fabric ? 1 : setup.scenario.fabric.rails);
  fabric.set("paths", bill.paths);
  fabric.set("switches_on_longest_path", bill.switches_on_longest_path);
  fabric.set("nic_link_share", bill.nic_link_share);
  fabric.set("uplink_share", bill.uplink_share);
  Value& tiers = fabric.set("by_tier", Value::list());
  for (const study::TierBill& tier : bill.tiers) {
    tiers.items.push_back(Value::table({{"switches", tier.switches},
                                        {"ports_down", tier.most_ports_down},
                                        {"ports_up", tier.most_ports_up}}));
  }
  tree.set("bill", list_of(bill.items, item_tree));
  tree.set("prices", prices_tree(own, bill));
  tree.set("notes", text_list(setup.notes));
  return tree;
}

std::string plan_text(const sim::Setup& setup, const study::PriceList& prices) {
  const study::Bill bill = study::bill_of(setup, study::prices_for(setup.scenario, prices));
  const sim::FabricSummary fabric = sim::summarize_fabric(setup);
  const std::string text =
      fmt::format("Design {}: {}\n\n{}\n{}\n{}", printable(setup.scenario.design), describe(fabric),
                  tiers_table(bill), figures_table(bill, fabric.gpus), bill_text(bill));
  return text + notes_text(setup.notes);
}

}  // namespace weft::report
