// Structured EVs (MRC section 9.2): a 32-bit value with one field for each switch on the way up, holding the
// uplink to take. From the top, IP routes lead down, and the same field picks among parallel links.
#pragma once

#include <cstdint>
#include <vector>

#include "core/path_template.h"
#include "network/topology/clos.h"

namespace weft::topology {

class StructuredPlan {
 public:
  struct Field {
    std::uint32_t shift = 0;
    std::uint32_t mask = 0;
    std::uint32_t read(std::uint32_t structured_ev) const { return (structured_ev >> shift) & mask; }
  };

  // Throws a SettingError if the fields need more than `width` bits.
  StructuredPlan(const Clos& clos, unsigned width);

  // For the links between `tier` and the one above it. The top tier's is empty.
  Field field(std::uint32_t tier) const { return fields_[tier]; }
  // The addresses of these paths are IpHeaders. This plan must outlive the result.
  PathSet paths(GpuId from, GpuId to) const;

 private:
  const Clos* clos_;
  std::vector<Field> fields_;
  std::vector<PathTemplate> templates_;  // by the tier at which the path turns
};

}  // namespace weft::topology
