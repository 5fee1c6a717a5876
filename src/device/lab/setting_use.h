// Which settings mean anything where real hosts bring their own programs and transport.
#pragma once

#include <cstdint>
#include <string_view>

#include "device/lab/plan.h"

namespace weft::lab {

enum class SettingUse : std::uint8_t {
  kAsInARun,
  kByTheDevice,  // whatever transport the design has
  kIgnored,
};

SettingUse use_of(const Plan& plan, std::string_view key);

}  // namespace weft::lab
