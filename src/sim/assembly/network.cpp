#include "sim/assembly/network.h"

#include <algorithm>

#include "core/random.h"
#include "network/fabric/faults/fault_plan.h"
#include "sim/assembly/partition.h"
#include "sim/engine/threads.h"

namespace weft::sim {

Network::Network(const Setup& setup, unsigned threads, engine::Team& team)
    : setup_(setup),
      topology_(*setup.topology),
      team_(team),
      equipment_(make_equipment(setup)),
      goodput_(threads,
               Goodput(setup.workload->job_count(), setup.scenario.timeline_step.value_or(Time::us(1)))),
      nic_places_(topology_.gpus()) {
  std::vector<std::vector<GpuId>> groups = setup.workload->host_groups();
  first_switch_ = static_cast<std::uint32_t>(groups.size());
  for (std::uint32_t group = 0; group < groups.size(); ++group) {
    for (std::uint32_t index = 0; index < groups[group].size(); ++index) {
      nic_places_[index_of(groups[group][index])] = {UnitId{group}, index};
    }
  }
  places_ = partition(topology_, groups, team.size(), threads);
  devices_.resize(places_.size());
  std::vector<Time> lookaheads(threads);
  engine::run_on_threads(threads, [&](unsigned thread) {
    Time least = Time::never();
    for (std::uint32_t unit = 0; unit < places_.size(); ++unit) {
      if (places_[unit].process != team.member() || places_[unit].thread != thread) continue;
      if (unit < first_switch_) {
        devices_[unit] = make_hosts(std::move(groups[unit]), least);
      } else {
        const NodeId node{unit - first_switch_ + topology_.gpus()};
        devices_[unit] = equipment_.switching->make_switch(node, links_of(node, least));
      }
    }
    lookaheads[thread] = least;
  });
  for (const Time least : team.gather_all(lookaheads)) lookahead_ = std::min(lookahead_, least);
  for (std::uint32_t unit = 0; unit < first_switch_; ++unit) {
    if (devices_[unit]) hosts_.push_back(&hosts_at(UnitId{unit}));
  }
  add_programs();
}

Network::Network(const Setup& setup, const NicMaker& make_nic)
    : setup_(setup),
      topology_(*setup.topology),
      team_(engine::Team::alone()),
      equipment_(make_equipment(setup)),
      first_switch_(topology_.gpus()),
      places_(topology_.nodes()) {
  nic_places_.reserve(topology_.gpus());
  for (std::uint32_t gpu = 0; gpu < topology_.gpus(); ++gpu) nic_places_.push_back({UnitId{gpu}});
  for (std::uint32_t number = 0; number < topology_.nodes(); ++number) {
    Links links = links_of(NodeId{number}, lookahead_);
    devices_.push_back(
        number < topology_.gpus()
            ? make_nic(GpuId{number}, equipment_.switching->nic_ports(GpuId{number}, std::move(links)))
            : equipment_.switching->make_switch(NodeId{number}, std::move(links)));
  }
}

UnitId Network::unit_of(NodeId node) const {
  if (index_of(node) < nic_places_.size()) return nic_places_[index_of(node)].unit;
  return UnitId{first_switch_ + index_of(node) - static_cast<std::uint32_t>(nic_places_.size())};
}

std::uint32_t Network::ingress(NodeId node, PortIndex port) const {
  return index_of(node) < nic_places_.size() ? host_ingress(nic_places_[index_of(node)].index, port) : port;
}

Links Network::links_of(NodeId node, Time& lookahead) const {
  Links links;
  const std::uint32_t ports = topology_.ports(node);
  links.reserve(ports);
  for (PortIndex port = 0; port < ports; ++port) {
    const topology::Cable cable = topology_.cable(node, port);
    const Time latency = cable.delay + topology_.switch_delay(cable.peer);
    lookahead = std::min(lookahead, latency + cable.rate.time_for(Bytes(kSmallestWireSize)));
    links.push_back(
        {cable.rate, latency, unit_of(cable.peer), ingress(cable.peer, cable.peer_port),
         setup_.faults->condition_of(fabric::link_key(topology_, node, port)),
         stream_key(setup_.scenario.seed, Stream::kLink, std::uint64_t{index_of(node)} << 32 | port)});
  }
  return links;
}

std::unique_ptr<HostGroup> Network::make_hosts(std::vector<GpuId> gpus, Time& lookahead) {
  std::vector<Links> links;
  links.reserve(gpus.size());
  for (const GpuId gpu : gpus) links.push_back(links_of(node_of(gpu), lookahead));
  NicAttachments attachments = equipment_.switching->attach(gpus, std::move(links));
  return equipment_.transport->make_hosts(std::move(gpus), std::move(attachments), goodput_);
}

void Network::add_programs() {
  const auto unit = [&](GpuId gpu) { return nic_places_[index_of(gpu)].unit; };
  for (std::uint32_t index = 0; index < setup_.workload->job_count(); ++index) {
    const workload::Job& job = setup_.workload->job(JobId{index});
    std::vector<GpuId> gpus = job.gpus();
    std::ranges::stable_sort(gpus, {}, unit);
    for (auto first = gpus.begin(); first != gpus.end();) {
      const auto end = std::find_if(first, gpus.end(), [&](GpuId gpu) { return unit(gpu) != unit(*first); });
      if (holds(node_of(*first)))
        hosts_at(unit(*first)).add_program(JobId{index}, job.make_program({first, end}));
      first = end;
    }
  }
}

FlowState Network::flow_state(ConnectionId connection, Time now) const {
  const NicPlace place = nic_places_[index_of(setup_.workload->connection(connection).source)];
  if (!devices_[index_of(place.unit)]) return {};
  return hosts_at(place.unit).flow_state(place.index, connection, now);
}

std::vector<Unit*> Network::units() const {
  std::vector<Unit*> result;
  result.reserve(devices_.size());
  for (const auto& each : devices_) result.push_back(each.get());
  return result;
}

std::uint64_t Network::packets_queued() const {
  std::uint64_t count = 0;
  for (const auto& each : devices_) count += each ? each->packets_queued() : 0;
  return count;
}

fabric::SchedulingStats Network::scheduling() const {
  fabric::SchedulingStats whole;
  for (const auto& each : devices_) {
    if (each) merge(whole, each->scheduling());
  }
  return whole;
}

std::vector<Unfinished> Network::unfinished() const {
  std::vector<Unfinished> result;
  for (const HostGroup* group : hosts_) group->list_unfinished(result);
  result = team_.gather_all(std::move(result));
  std::ranges::sort(result, {}, &Unfinished::connection);
  return result;
}

}  // namespace weft::sim
