#include "sim/flow/composer/fault_routes.h"

#include <bit>
#include <map>

#include "workload/jobs/workload.h"

namespace weft::flow {

using fabric::FaultIndex;

FaultRoutes::FaultRoutes(Sites& sites, std::shared_ptr<const fabric::FaultPlan> plan)
    : sites_(sites),
      view_(sites.setup(), std::move(plan), sites.paths().links()),
      left_behind_(sites.setup().workload->job_count()) {
  for (const auto& [spec, links, elements] : view_.plan().faults()) {
    Fault& fault = faults_.emplace_back(Fault{sites.parts().parts_of(links)});
    fault.digest =
        mix(mix(index_of(spec.kind), static_cast<std::uint64_t>(spec.rate.in_bps())),
            std::bit_cast<std::uint64_t>(spec.probability.value_or(0) + spec.bit_error_rate.value_or(0)));
    std::map<NodeId, std::size_t> links_at;
    for (const fabric::LinkKey link : links) {
      fault.digest = mix(mix(fault.digest, index_of(link.node)), link.port);
      for (const NodeId end : {link.node, sites.setup().topology->cable(link.node, link.port).peer})
        fault.is_local |= ++links_at[end] == links.size();
    }
    for (std::uint32_t job = 0; job < left_behind_.size(); ++job)
      fault.touches.push_back(!links.empty() && overlap(fault.parts, sites.parts_of(JobId{job})));
  }
}

void FaultRoutes::advance(Time now) {
  view_.advance(now);
  detours_.clear();
}

bool FaultRoutes::touches(FaultIndex fault, JobId job) const {
  return faults_[index_of(fault)].touches[index_of(job)] && !left_behind_[index_of(job)].contains(fault);
}

std::shared_ptr<const FaultRoutes::Detour> FaultRoutes::detour_of(const Site& site) {
  if (faults_.empty()) return nullptr;
  if (const auto known = detours_.find(&site); known != detours_.end()) return known->second;
  std::shared_ptr<Detour> detour;
  for (std::uint32_t index = 0; index < faults_.size(); ++index) {
    const FaultIndex fault{index};
    if (!view_.matters(fault) || !touches(fault, site.job) || !overlap(faults_[index].parts, site.parts))
      continue;
    if (!detour)
      detour = std::make_shared<Detour>(
          Detour{sites_.paths().route(site.transfers, view_, left_behind_[index_of(site.job)])});
    if (!view_.is_in_force(fault) || view_.plan().faults()[index].spec.kind == fabric::FaultKind::kFlap)
      continue;
    detour->faults.push_back(fault);
    detour->digest = mix(detour->digest, digest_of(fault));
  }
  // Another flow may get the same address.
  if (!site.is_flow()) detours_.emplace(&site, detour);
  return detour;
}

bool FaultRoutes::leave_behind(const Site& site, FaultIndex culprit) {
  if (!faults_[index_of(culprit)].is_local) return false;
  std::set<FaultIndex>& left = left_behind_[index_of(site.job)];
  left.insert(culprit);
  for (std::uint32_t index = 0; index < faults_.size(); ++index) {
    if (view_.is_in_force(FaultIndex{index}) && faults_[index].is_local &&
        overlap(faults_[index].parts, site.parts) &&
        fabric::causes_outage(view_.plan().faults()[index].spec.kind))
      left.insert(FaultIndex{index});
  }
  detours_.clear();
  return true;
}

}  // namespace weft::flow
