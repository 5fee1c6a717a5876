// A fabric's size, power and cost, as text and as JSON.
#pragma once

#include <string>

#include "core/text/value.h"
#include "sim/scenario/setup.h"
#include "sim/study/bill/prices.h"

namespace weft::report {

Value plan_tree(const sim::Setup& setup, const study::PriceList& prices);

std::string plan_text(const sim::Setup& setup, const study::PriceList& prices);

std::string readable_cost(double usd);  // "$4.31M"
std::string readable_power(double kw);  // "13.8 MW"

}  // namespace weft::report
