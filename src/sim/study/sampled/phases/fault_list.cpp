#include "sim/study/sampled/phases/fault_list.h"

#include <map>

namespace weft::study {

FaultId FaultList::add(const fabric::ResolvedFault& fault) {
  Entry& entry = entries_.emplace_back(Entry{fault.spec});
  // The links are listed, so that those drawn by the seed stay the same in every sample.
  fabric::ListedLinks target;
  std::map<NodeId, std::size_t> links_at;
  for (const fabric::LinkKey link : fault.links) {
    target.ends.emplace_back(link.node, link.port);
    for (const NodeId end : {link.node, topology_.cable(link.node, link.port).peer}) {
      if (++links_at[end] == fault.links.size()) entry.is_local = true;
    }
  }
  entry.spec.target = std::move(target);
  const PartSet parts = catalogue_.parts().parts_of(fault.links);
  for (const CommSet& comm_set : catalogue_.comm_sets())
    entry.touches.push_back(overlap(parts, comm_set.parts));
  return FaultId{static_cast<std::uint32_t>(entries_.size() - 1)};
}

bool FaultList::is_intermittent(const ActiveFaults& active_faults) const {
  using fabric::FaultKind;
  return std::ranges::any_of(active_faults, [&](FaultId fault) {
    const FaultKind kind = kind_of(fault);
    return kind == FaultKind::kLoss || kind == FaultKind::kCorrupt || kind == FaultKind::kFlap;
  });
}

fabric::FaultSpec FaultList::spec_of(const Outage& outage) const {
  fabric::FaultSpec spec = entries_[index_of(outage.fault)].spec;
  spec.at = outage.at;
  spec.until = outage.until < Time::never() ? std::optional(outage.until) : std::nullopt;
  return spec;
}

}  // namespace weft::study
