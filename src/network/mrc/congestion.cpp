#include "network/mrc/congestion.h"

#include <array>

#include "network/mrc/nscc.h"

namespace weft::mrc {
namespace {

constexpr auto kControllerTypes = std::to_array<ControllerType>({
    {"nscc", make_nscc},
});

}  // namespace

std::span<const ControllerType> controller_types() { return kControllerTypes; }

ControllerMaker* find_controller(std::string_view name) {
  for (const ControllerType& type : kControllerTypes) {
    if (type.name == name) return type.make;
  }
  return nullptr;
}

}  // namespace weft::mrc
