#include "app/formats/scenario/prices.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "app/formats/scenario/designs.h"
#include "app/formats/settings/settings.h"
#include "app/formats/text/names.h"
#include "app/formats/text/text_file.h"
#include "app/formats/text/toml_reader.h"
#include "core/text/text.h"

namespace weft::formats {
namespace {

constexpr auto kPriceTables = std::to_array<std::string_view>(
    {"switch", "leaf", "nic", "transceiver", "copper", "active_copper", "cable", "rack"});

study::Quotes read_quotes(const Value& tables, Warnings& warnings) {
  study::Quotes quotes;
  const Type<double> amount = real(0, 1e9);
  Settings settings;
  const auto add_part = [&](const std::string& table, const char* size_key, study::Quotes::Part& part) {
    settings.add(table + '.' + size_key, part.size, rate(kMinRate, kMaxRate * 100),
                 "The part that is priced");
    settings.add(table + ".cost_usd", part.cost_usd, amount, "Its price");
    settings.add(table + ".power_w", part.power_w, amount, "Its power");
  };
  add_part("switch", "capacity", quotes.switch_box);
  add_part("leaf", "capacity", quotes.leaf);
  add_part("nic", "rate", quotes.nic);
  add_part("transceiver", "rate", quotes.transceiver);
  add_part("copper", "rate", quotes.copper);
  add_part("active_copper", "rate", quotes.active_copper);
  settings.add("copper.reach_m", quotes.copper_reach_m, real(0, 1000), "The longest such cable");
  settings.add("active_copper.reach_m", quotes.active_copper_reach_m, real(0, 1000),
               "The longest such cable");
  settings.add("cable.cost_usd", quotes.fibre_usd, amount, "The price of one link's fibre");
  settings.add("rack.gpus", quotes.rack_gpus, whole(1, topology::kMaxGpus), "The GPUs in a rack");
  Origins given;
  settings.read(tables, &given);
  for (const auto& [key, value] : given) {
    const std::string table = key.substr(0, key.find('.'));
    const bool is_size = key.ends_with(".capacity") || key.ends_with(".rate");
    if (is_size && !given.contains(table + ".cost_usd"))
      warn(warnings, value.where, fmt::format("without {}.cost_usd, its price is still an estimate", table));
  }
  return quotes;
}

}  // namespace

bool looks_like_prices(const Value& root) {
  const auto is_priced_design = [](const Entry& design) { return looks_like_prices(design.value); };
  return !root.entries.empty() && std::ranges::all_of(root.entries, [&](const Entry& entry) {
    return entry.key == "designs"
               ? !entry.value.entries.empty() && std::ranges::all_of(entry.value.entries, is_priced_design)
               : std::ranges::count(kPriceTables, entry.key) > 0;
  });
}

study::PriceList read_prices(const std::optional<std::string>& path, const Value& scenario,
                             Warnings& warnings) {
  if (!path) return {};
  Value root = read_toml(as_text_file(*path, read_bytes(*path, {"--prices"}, kMaxTreeSize)));
  if (root.entries.empty())
    warn(warnings, {*path}, "the file holds no price, so all are the built-in estimates");
  const Value designs = root.take("designs");
  const auto require_table = [](const Value& value) {
    if (value.kind == Value::Kind::kTable || value.kind == Value::Kind::kNull) return;
    throw InputError(value.where, "a design's prices are tables such as [designs.infiniband.switch]");
  };
  require_table(designs);
  study::PriceList list{read_quotes(root, warnings)};
  const Value& own_designs = scenario.at("designs");
  Names known;
  for (const Entry& own : own_designs.entries) known.push_back(own.key);
  for (const BuiltInDesign& design : built_in_designs()) {
    if (std::ranges::count(known, design.name) == 0) known.emplace_back(design.name);
  }
  for (const auto& [name, tables] : designs.entries) {
    require_table(tables);
    list.by_design[name] = read_quotes(tables, warnings);
    if (std::ranges::count(known, name) == 0)
      warn(warnings, tables.where, unknown_name("design", name, known));
  }
  // A base may have a base.
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (const auto& [name, own] : own_designs.entries) {
      const auto base = list.by_design.find(lower_case(trim(own.at("base").text)));
      if (base != list.by_design.end() && list.by_design.emplace(name, base->second).second) has_grown = true;
    }
  }
  return list;
}

}  // namespace weft::formats
