// The faults that samples are taken under, and when they are in force.
#pragma once

#include <cstdint>
#include <vector>

#include "network/fabric/faults/fault_plan.h"
#include "network/fabric/ports/link.h"
#include "sim/study/sampled/phases/catalogue.h"

namespace weft::study {

enum class FaultId : std::uint32_t {};
using Conditions = std::vector<FaultId>;  // in force, in order

struct Outage {
  FaultId fault{};
  Time at;
  Time until = Time::never();
};

class FaultList {
 public:
  FaultList(const topology::Topology& topology, const Catalogue& catalogue)
      : topology_(topology), catalogue_(catalogue) {}

  // Its times are not used.
  FaultId add(const fabric::ResolvedFault& fault);

  bool touches(FaultId fault, FamilyId family) const {
    return entries_[index_of(fault)].touches[index_of(family)];
  }
  fabric::FaultKind kind_of(FaultId fault) const { return entries_[index_of(fault)].spec.kind; }
  // All its links end at one NIC or switch, which a job can be moved away from.
  bool is_local(FaultId fault) const { return entries_[index_of(fault)].is_local; }
  // Some of them strike only now and then, so a sample may miss what they do.
  bool is_erratic(const Conditions& conditions) const;

  fabric::FaultSpec spec_of(const Outage& outage) const;

  // Over all samples.
  fabric::FaultLosses& toll(FaultId fault) { return entries_[index_of(fault)].toll; }

 private:
  struct Entry {
    fabric::FaultSpec spec;
    bool is_local = false;
    std::vector<bool> touches;  // by family
    fabric::FaultLosses toll;
  };

  const topology::Topology& topology_;
  const Catalogue& catalogue_;
  std::vector<Entry> entries_;
};

}  // namespace weft::study
