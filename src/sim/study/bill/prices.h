// What the parts of a fabric cost and draw: estimates that follow the kind of product, and the user's quotes.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "sim/scenario/scenario.h"

namespace weft::study {

// The price and power of a part of one size. Other sizes are in proportion.
struct PartPrice {
  Rate size;
  double cost_usd = 0;
  double power_w = 0;
  bool is_estimate = true;
};

struct Prices {
  PartPrice leaf;
  PartPrice switch_box;  // in the tiers above
  PartPrice nic;
  PartPrice transceiver;
  PartPrice copper;  // these two are whole cables
  PartPrice active_copper;
  double copper_reach_m = 0;
  double active_copper_reach_m = 0;
  double fibre_usd = 0;  // for each optical link
  std::uint32_t rack_gpus = 0;
};

// app/formats/scenario/prices.cpp gives the meanings.
struct Quotes {
  struct Part {
    std::optional<Rate> size;
    std::optional<double> cost_usd;
    std::optional<double> power_w;
  };

  Part leaf, switch_box, nic, transceiver, copper, active_copper;
  std::optional<double> copper_reach_m, active_copper_reach_m, fibre_usd;
  std::optional<std::uint32_t> rack_gpus;
};

struct PriceList {
  Quotes common;
  std::map<std::string, Quotes> by_design;
};

// For a scenario that has been prepared.
Prices prices_for(const sim::Scenario& scenario, const PriceList& list);

}  // namespace weft::study
