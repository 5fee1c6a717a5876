#include "sim/network.h"

#include <algorithm>

#include "fabric/fault_plan.h"
#include "sim/defaults.h"

namespace weft::sim {

Network::Network(const Setup& setup, unsigned threads)
    : setup_(setup),
      topology_(*setup.topology),
      addressing_(setup.scenario, topology_),
      mrc_{mrc_config(setup.scenario, topology_),
           &addressing_,
           setup.workload.get(),
           setup.scenario.seed,
           Psn(setup.scenario.transport.first_psn),
           setup.scenario.switching.trimming ? TrafficClass::kTrimmable : TrafficClass::kData},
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
  for (std::uint32_t node = topology_.gpus(); node < topology_.nodes(); ++node) add_switch(NodeId{node});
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

void Network::add_hosts(std::vector<GpuId> gpus) {
  std::vector<MrcNic> nics;
  nics.reserve(gpus.size());
  for (const GpuId gpu : gpus) {
    std::vector<fabric::WireSpec> wires;
    for (PortIndex port = 0; port < topology_.ports(node_of(gpu)); ++port) {
      wires.push_back(wire_spec(node_of(gpu), port, topology_.cable(node_of(gpu), port)));
    }
    nics.emplace_back(mrc_, gpu, std::move(wires));
  }
  auto group =
      std::make_unique<HostsWith<MrcNic>>(*setup_.workload, std::move(gpus), goodput_, std::move(nics));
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

void Network::add_switch(NodeId node) {
  const std::uint64_t key = stream_key(setup_.scenario.seed, Stream::kSwitch, index_of(node));
  fabric::LossySwitchSpec spec{.trimmed_wire_bytes = static_cast<std::uint16_t>(
                                   addressing_.largest_encapsulation() + mrc::kTrimmedBytes),
                               .random_key = key};
  const std::uint32_t ports = topology_.ports(node);
  spec.ports.reserve(ports);
  for (PortIndex port = 0; port < ports; ++port) {
    const topology::Cable cable = topology_.cable(node, port);
    spec.ports.push_back(
        {wire_spec(node, port, cable), queue_policy(setup_.scenario, topology_, node, cable)});
  }
  if (const auto& srv6 = addressing_.srv6()) {
    spec.router = fabric::Srv6Router{srv6->table(node)};
  } else if (const auto& structured = addressing_.structured()) {
    const std::uint32_t tier = topology_.level(node) - 1;
    spec.router = fabric::StructuredRouter{topology_.routes(node), structured->field(tier),
                                           structured->field(tier == 0 ? 0 : tier - 1)};
  } else {
    spec.router = fabric::EcmpRouter{topology_.routes(node), mix(key)};
  }
  devices_.push_back(fabric::make_lossy_switch(std::move(spec)));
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

std::vector<Unfinished> Network::unfinished() const {
  std::vector<Unfinished> result;
  for (const HostGroup* group : hosts_) group->list_unfinished(result);
  std::ranges::sort(result, {}, &Unfinished::connection);
  return result;
}

}  // namespace weft::sim
