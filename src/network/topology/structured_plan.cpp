#include "network/topology/structured_plan.h"

#include <fmt/core.h>

#include <bit>

#include "core/error.h"
#include "core/packet.h"

namespace weft::topology {
namespace {

UsidList field_step(std::uint32_t amount) {
  return std::bit_cast<UsidList>(IpHeader{.structured_ev = amount});
}

}  // namespace

StructuredPlan::StructuredPlan(const Clos& clos, unsigned width) : clos_(&clos), templates_(1) {
  std::uint32_t shift = 0;
  for (std::uint32_t tier = 0; tier + 1 < clos.tiers(); ++tier) {
    const auto bits = static_cast<std::uint32_t>(std::bit_width(clos.up_ports(tier) - 1));
    if (shift + bits > width) {
      throw SettingError({"transport.ip", "switching.kind"},
                         fmt::format("this fabric's paths do not fit in a structured EV of {} bits", width));
    }
    const Field field{bits == 0 ? 0 : shift, (1U << bits) - 1};
    const ClosTier& above = clos.shape().tiers[tier + 1];
    PathTemplate higher = templates_.back();
    higher.digits.push_back({above.width, field_step(above.bundle << field.shift)});
    higher.digits.push_back({above.bundle, field_step(1U << field.shift)});
    higher.paths *= clos.up_ports(tier);
    templates_.push_back(std::move(higher));
    fields_.push_back(field);
    shift += bits;
  }
  fields_.emplace_back();
}

PathSet StructuredPlan::paths(GpuId from, GpuId to) const {
  const IpHeader ends{clos_->address_of(from), clos_->address_of(to)};
  const PathTemplate& shape = templates_[clos_->meeting_tier(ends.source, ends.destination)];
  return {shape, std::bit_cast<UsidList>(ends), first_path_between(from, to, shape.paths)};
}

}  // namespace weft::topology
