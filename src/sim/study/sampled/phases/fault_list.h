// The faults that a sampled run knows, and which communicator sets each of them touches.
#pragma once

#include <cstdint>
#include <vector>

#include "network/fabric/faults/fault_plan.h"
#include "network/fabric/ports/link.h"
#include "sim/study/sampled/phases/catalogue.h"

namespace weft::study {

enum class FaultId : std::uint32_t {};
using ActiveFaults = std::vector<FaultId>;  // in force, in order

// The time for which a fault is in force.
struct Outage {
  FaultId fault{};
  Time at;
  Time until = Time::never();
};

class FaultList {
 public:
  FaultList(const topology::Topology& topology, const Catalogue& catalogue)
      : topology_(topology), catalogue_(catalogue) {}

  // The fault's own times are ignored: an Outage says when it is in force.
  FaultId add(const fabric::ResolvedFault& fault);

  bool touches(FaultId fault, CommSetId comm_set) const {
    return entries_[index_of(fault)].touches[index_of(comm_set)];
  }
  fabric::FaultKind kind_of(FaultId fault) const { return entries_[index_of(fault)].spec.kind; }
  // True if all the fault's links end at one NIC or switch, which a job can be moved away from.
  bool is_local(FaultId fault) const { return entries_[index_of(fault)].is_local; }
  // True if one of the faults strikes only now and then, so that a sample may miss its effect.
  bool is_intermittent(const ActiveFaults& active_faults) const;

  fabric::FaultSpec spec_of(const Outage& outage) const;

  // What the fault did, summed over all samples.
  fabric::FaultLosses& losses(FaultId fault) { return entries_[index_of(fault)].losses; }

 private:
  struct Entry {
    fabric::FaultSpec spec;
    bool is_local = false;
    std::vector<bool> touches;  // by communicator set
    fabric::FaultLosses losses;
  };

  const topology::Topology& topology_;
  const Catalogue& catalogue_;
  std::vector<Entry> entries_;
};

}  // namespace weft::study
