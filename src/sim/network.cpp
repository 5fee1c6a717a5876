#include "sim/network.h"

#include <algorithm>

#include "core/random.h"
#include "fabric/fault_plan.h"

namespace weft::sim {

Network::Network(const Setup& setup, unsigned threads)
    : setup_(setup),
      topology_(*setup.topology),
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
  for (std::vector<GpuId>& group : groups) add_hosts(std::move(group));
  add_programs();
  add_switches();
}

Network::Network(const Setup& setup, const NicMaker& make_nic)
    : setup_(setup),
      topology_(*setup.topology),
      equipment_(make_equipment(setup)),
      first_switch_(topology_.gpus()) {
  nic_places_.reserve(topology_.gpus());
  for (std::uint32_t gpu = 0; gpu < topology_.gpus(); ++gpu) nic_places_.push_back({UnitId{gpu}});
  for (std::uint32_t gpu = 0; gpu < topology_.gpus(); ++gpu) {
    devices_.push_back(make_nic(GpuId{gpu}, wires_of(NodeId{gpu}), *equipment_));
  }
  add_switches();
}

void Network::add_switches() {
  for (std::uint32_t node = topology_.gpus(); node < topology_.nodes(); ++node) {
    devices_.push_back(equipment_->make_switch(NodeId{node}, wires_of(NodeId{node})));
  }
}

UnitId Network::unit_of(NodeId node) const {
  if (index_of(node) < nic_places_.size()) return nic_places_[index_of(node)].unit;
  return UnitId{first_switch_ + index_of(node) - static_cast<std::uint32_t>(nic_places_.size())};
}

std::uint32_t Network::ingress(NodeId node, PortIndex port) const {
  return index_of(node) < nic_places_.size() ? host_ingress(nic_places_[index_of(node)].index, port) : port;
}

fabric::WireSpec Network::wire_spec(NodeId node, PortIndex port, const topology::Cable& cable) {
  const Time latency = cable.delay + topology_.switch_delay(cable.peer);
  lookahead_ = std::min(lookahead_, latency + cable.rate.time_for(Bytes(kSmallestWireSize)));
  const fabric::LinkKey link =
      std::min(fabric::LinkKey{node, port}, fabric::LinkKey{cable.peer, cable.peer_port});
  return {cable.rate,
          latency,
          unit_of(cable.peer),
          ingress(cable.peer, cable.peer_port),
          setup_.faults->condition_of(link),
          stream_key(setup_.scenario.seed, Stream::kLink, std::uint64_t{index_of(node)} << 32 | port)};
}

Equipment::Wires Network::wires_of(NodeId node) {
  Equipment::Wires wires;
  const std::uint32_t ports = topology_.ports(node);
  wires.reserve(ports);
  for (PortIndex port = 0; port < ports; ++port)
    wires.push_back(wire_spec(node, port, topology_.cable(node, port)));
  return wires;
}

void Network::add_hosts(std::vector<GpuId> gpus) {
  std::vector<Equipment::Wires> wires;
  wires.reserve(gpus.size());
  for (const GpuId gpu : gpus) wires.push_back(wires_of(node_of(gpu)));
  std::unique_ptr<HostGroup> group = equipment_->make_hosts(std::move(gpus), std::move(wires), goodput_);
  hosts_.push_back(group.get());
  devices_.push_back(std::move(group));
}

void Network::add_programs() {
  const auto unit = [&](GpuId gpu) { return nic_places_[index_of(gpu)].unit; };
  for (std::uint32_t index = 0; index < setup_.workload->job_count(); ++index) {
    const workload::Job& job = setup_.workload->job(JobId{index});
    std::vector<GpuId> gpus = job.gpus();
    std::ranges::stable_sort(gpus, {}, unit);
    for (auto first = gpus.begin(); first != gpus.end();) {
      const auto end = std::find_if(first, gpus.end(), [&](GpuId gpu) { return unit(gpu) != unit(*first); });
      hosts_[index_of(unit(*first))]->add_program(JobId{index}, job.make_program({first, end}));
      first = end;
    }
  }
}

FlowState Network::flow_state(ConnectionId connection, Time now) const {
  const NicPlace place = nic_places_[index_of(setup_.workload->connection(connection).source)];
  return hosts_[index_of(place.unit)]->flow_state(place.index, connection, now);
}

std::vector<engine::Unit*> Network::units() const {
  std::vector<engine::Unit*> result;
  result.reserve(devices_.size());
  for (const auto& each : devices_) result.push_back(each.get());
  return result;
}

std::uint64_t Network::packets_queued() const {
  std::uint64_t count = 0;
  for (const auto& each : devices_) count += each->packets_queued();
  return count;
}

fabric::SchedulingStats Network::scheduling() const {
  fabric::SchedulingStats whole;
  for (const auto& each : devices_) merge(whole, each->scheduling());
  return whole;
}

std::vector<Unfinished> Network::unfinished() const {
  std::vector<Unfinished> result;
  for (const HostGroup* group : hosts_) group->list_unfinished(result);
  std::ranges::sort(result, {}, &Unfinished::connection);
  return result;
}

}  // namespace weft::sim
