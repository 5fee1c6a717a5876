// A switch's static SRv6 table in the languages of real switches. docs/routes.md describes each.
#pragma once

#include <iosfwd>
#include <string_view>
#include <vector>

#include "app/report/routes/fabric_routes.h"

namespace weft::report {

enum class ConfigFormat : std::uint8_t { kLinux, kFrr, kSonic };

std::string_view file_extension(ConfigFormat format);

// What the switch loads.
void write_config(std::ostream& out, ConfigFormat format, const SwitchRoutes& routes);

// One after another, each headed by its name. SONiC's become the members of one JSON object.
void write_configs(std::ostream& out, ConfigFormat format, const FabricRoutes& fabric,
                   const std::vector<NodeId>& switches);

}  // namespace weft::report
