#include "network/congestion/controller.h"

#include <array>
#include <string>

#include "core/error.h"
#include "network/congestion/dcqcn.h"
#include "network/congestion/nscc.h"
#include "network/congestion/rccc.h"

namespace weft::congestion {

ControllerDefaults dctcp_defaults;
ControllerDefaults hpcc_defaults;
ControllerDefaults swift_defaults;
ControllerDefaults timely_defaults;

namespace {

Config no_control_defaults(Rate line_rate) { return {.line_rate = line_rate}; }

constexpr auto kControllerTypes = std::to_array<ControllerType>({
    {kNscc, nscc_defaults},
    {"rccc", rccc_defaults},
    {kNsccWithRccc, nscc_with_rccc_defaults},
    {kDcqcn, nic_dcqcn_defaults},
    {"dcqcn-published", published_dcqcn_defaults},
    {"hpcc", hpcc_defaults},
    {"timely", timely_defaults},
    {"swift", swift_defaults},
    {"dctcp", dctcp_defaults},
    {kNone, no_control_defaults},
});

}  // namespace

std::span<const ControllerType> controller_types() { return kControllerTypes; }

Config default_config(std::string_view controller, Rate line_rate) {
  std::string known;
  for (const ControllerType& type : kControllerTypes) {
    if (type.name == controller) return type.defaults(line_rate);
    known.append(known.empty() ? "" : ", ").append(type.name);
  }
  throw InputError("there is no congestion control '" + std::string(controller) + "'; there are " + known);
}

}  // namespace weft::congestion
