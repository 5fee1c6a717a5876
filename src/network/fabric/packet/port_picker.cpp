#include "network/fabric/packet/port_picker.h"

#include <array>

#include "core/error.h"

namespace weft::fabric {

PickerMaker make_instant_picker;
PickerMaker make_sampled_picker;

namespace {

constexpr auto kPickerTypes = std::to_array<PickerType>({
    {kInstantGrading, make_instant_picker},
    {kSampledGrading, make_sampled_picker},
});

}  // namespace

std::span<const PickerType> picker_types() { return kPickerTypes; }

std::unique_ptr<PortPicker> make_picker(const DlbSettings& dlb, std::span<const Rate> port_rates,
                                        std::uint64_t random_key) {
  for (const PickerType& type : kPickerTypes) {
    if (type.name == dlb.grading) return type.make(dlb, port_rates, random_key);
  }
  fail_invariant("DLB's grading has a picker");
}

}  // namespace weft::fabric
