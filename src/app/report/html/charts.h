// What the HTML report draws of one run, cut down to a size that does not grow with the run.
#pragma once

#include <string>

#include "sim/scenario/setup.h"

namespace weft::report {

// `result` lists its links. report.js reads the JSON.
std::string charts_json(const sim::Setup& setup, const sim::Result& result);

}  // namespace weft::report
