#include "network/roce/congestion.h"

#include <array>
#include <string>

#include "core/error.h"
#include "network/roce/dcqcn.h"

namespace weft::roce {
namespace {

CongestionConfig no_control_defaults(Rate line_rate) { return {.line_rate = line_rate}; }

constexpr auto kControllerTypes = std::to_array<ControllerType>({
    {"dcqcn", nic_dcqcn_defaults},
    {"dcqcn-published", published_dcqcn_defaults},
    {"none", no_control_defaults},
});

}  // namespace

std::span<const ControllerType> controller_types() { return kControllerTypes; }

CongestionConfig default_congestion(std::string_view controller, Rate line_rate) {
  std::string known;
  for (const ControllerType& type : kControllerTypes) {
    if (type.name == controller) return type.defaults(line_rate);
    known.append(known.empty() ? "" : ", ").append(type.name);
  }
  throw InputError("RoCE has no congestion control '" + std::string(controller) + "'; it has " + known);
}

}  // namespace weft::roce
