// The faults that samples are taken under, and when they are in force.
#pragma once

#include <cstdint>
#include <vector>

#include "fabric/fault_plan.h"
#include "fabric/wire.h"
#include "study/sampled/catalogue.h"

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
  explicit FaultList(const Catalogue& catalogue) : catalogue_(catalogue) {}

  // The spec's target and times are not used.
  FaultId add(fabric::FaultSpec spec, std::span<const fabric::LinkKey> links) {
    fabric::ListedLinks target;
    for (const fabric::LinkKey link : links) target.ends.emplace_back(link.node, link.port);
    spec.target = std::move(target);
    Entry& entry = entries_.emplace_back(Entry{std::move(spec)});
    const PartSet parts = catalogue_.parts().parts_of(links);
    for (const Family& family : catalogue_.families()) entry.touches.push_back(overlap(parts, family.parts));
    return FaultId{static_cast<std::uint32_t>(entries_.size() - 1)};
  }

  bool touches(FaultId fault, FamilyId family) const {
    return entries_[index_of(fault)].touches[index_of(family)];
  }

  fabric::FaultSpec spec_of(const Outage& outage) const {
    fabric::FaultSpec spec = entries_[index_of(outage.fault)].spec;
    spec.at = outage.at;
    spec.until = outage.until < Time::never() ? std::optional(outage.until) : std::nullopt;
    return spec;
  }

  // Over all samples.
  fabric::FaultToll& toll(FaultId fault) { return entries_[index_of(fault)].toll; }

 private:
  struct Entry {
    fabric::FaultSpec spec;
    std::vector<bool> touches;  // by family
    fabric::FaultToll toll;
  };

  const Catalogue& catalogue_;
  std::vector<Entry> entries_;
};

}  // namespace weft::study
