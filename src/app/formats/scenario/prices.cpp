#include "app/formats/scenario/prices.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "app/formats/settings/settings.h"
#include "app/formats/text/text_file.h"
#include "app/formats/text/toml_reader.h"

namespace weft::formats {

bool looks_like_prices(const Value& root) {
  return !root.entries.empty() && std::ranges::all_of(root.entries, [](const Entry& entry) {
    return entry.key == "switch" || entry.key == "transceiver" || entry.key == "cable";
  });
}

study::Prices read_prices(const std::optional<std::string>& path, Warnings& warnings) {
  study::Prices prices;
  if (!path) return prices;
  const Type<double> amount = real(0, 1e9);
  Settings settings;
  settings.add("switch.capacity", prices.switch_box.size, rate(kMinRate, kMaxRate * 100),
               "The switch that is priced");
  settings.add("switch.cost_usd", prices.switch_box.cost_usd, amount, "Its price, without optics");
  settings.add("switch.power_w", prices.switch_box.power_w, amount, "Its power, without optics");
  settings.add("transceiver.rate", prices.transceiver.size, rate(), "The module that is priced");
  settings.add("transceiver.cost_usd", prices.transceiver.cost_usd, amount, "Its price");
  settings.add("transceiver.power_w", prices.transceiver.power_w, amount, "Its power");
  settings.add("cable.cost_usd", prices.cable_usd, amount, "The price of one link's fibre");
  Origins given;
  settings.read(read_toml(as_text_file(*path, read_bytes(*path, {"--prices"}, kMaxTreeSize))), &given);
  if (given.empty()) warn(warnings, {*path}, "the file holds no price, so all are the built-in estimates");
  for (const auto& [size, cost] : {std::pair("switch.capacity", "switch.cost_usd"),
                                   std::pair("transceiver.rate", "transceiver.cost_usd")}) {
    if (!given.contains(size) || given.contains(cost)) continue;
    warn(warnings, given.at(size).where,
         fmt::format("without {}, a part of this size gets the estimate for the usual one", cost));
  }
  constexpr std::array kEstimates{"switch.cost_usd", "switch.power_w", "transceiver.cost_usd",
                                  "transceiver.power_w"};
  prices.has_estimates =
      !std::ranges::all_of(kEstimates, [&](const char* key) { return given.contains(key); });
  return prices;
}

}  // namespace weft::formats
