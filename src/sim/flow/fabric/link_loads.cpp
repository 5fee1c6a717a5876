#include "sim/flow/fabric/link_loads.h"

#include <cmath>

#include "sim/flow/fabric/seconds.h"

namespace weft::flow {

void LinkLoads::add(JobId job, const Demand& demand, double share) {
  if (demand.loads.empty()) return;
  std::vector<double>& in_step = in_step_[index_of(job)];
  const std::size_t links = index_of(demand.loads.back().link) + 1;
  if (totals_.size() < links) totals_.resize(links);
  if (in_step.size() < links) in_step.resize(links);
  for (const auto& [link, bytes] : demand.loads) {
    totals_[index_of(link)] += bytes * share;
    in_step[index_of(link)] += bytes * share;
  }
}

void LinkLoads::repeat_step(JobId job, std::int64_t times) {
  const std::vector<double>& in_step = in_step_[index_of(job)];
  for (std::size_t link = 0; link < in_step.size(); ++link)
    totals_[link] += in_step[link] * static_cast<double>(times);
}

void LinkLoads::share_out(const FaultView& view) {
  for (const FaultView::Port& port : view.ports()) {
    if (!port.link) continue;
    FaultyBundle& bundle = bundles_[*port.link];
    const auto [own, is_new] = ports_.try_emplace({port.node, port.port});
    const double bytes = (total(*port.link) - bundle.shared_out) * port.share;
    own->second.bytes += bytes;
    own->second.seconds += bytes * 8 / static_cast<double>(port.rate.in_bps());
    bundle.on_faulty_ports += bytes;
    bundle.faulty_ports += is_new ? 1 : 0;
  }
  for (auto& [link, bundle] : bundles_) bundle.shared_out = total(link);
}

sim::PortReadings LinkLoads::readings(const topology::Topology& topology, LinkTable& links) const {
  return {topology, [&](NodeId node, PortIndex port) -> sim::PortReading {
            if (const auto faulty = ports_.find({node, port}); faulty != ports_.end())
              return {Bytes(std::llround(faulty->second.bytes)), from_seconds(faulty->second.seconds)};
            const std::optional<LinkId> link = links.link_from(node, port);
            if (!link) return {};
            const auto found = bundles_.find(*link);
            const FaultyBundle faulty = found == bundles_.end() ? FaultyBundle() : found->second;
            return {Bytes(std::llround(std::max(total(*link) - faulty.on_faulty_ports, 0.0) /
                                       (links.width(*link) - faulty.faulty_ports)))};
          }};
}

}  // namespace weft::flow
