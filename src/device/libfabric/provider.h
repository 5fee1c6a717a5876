// The settings that libfabric keeps for the provider, and lists in `fi_info -e`.
#pragma once

#include <optional>
#include <string>

namespace weft::fabric_provider {

// FI_MRC_IFACE and FI_MRC_REPORT.
std::optional<std::string> interfaces_setting();
std::optional<std::string> report_setting();

}  // namespace weft::fabric_provider
