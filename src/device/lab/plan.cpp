#include "device/lab/plan.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/error.h"
#include "core/text/quantity_text.h"
#include "core/text/text.h"
#include "device/lab/addresses.h"
#include "device/net/options.h"
#include "network/fabric/faults/link_condition.h"
#include "network/topology/topology.h"
#include "network/wire/dscp.h"
#include "sim/assembly/prepare.h"
#include "sim/assembly/switching/scheduled_config.h"
#include "sim/scenario/transport_traits.h"
#include "workload/jobs/job_spec.h"

namespace weft::lab {
namespace {

constexpr std::size_t kMostHosts = 64;
constexpr Rate kFastestFilled = Rate::gbps(10);
// For two IPv6 headers, an SRH and MRC's own, around a payload of the scenario's MTU.
constexpr Bytes kRoomForHeaders = Bytes(204);
constexpr Bytes kLeastIpv6Mtu = Bytes(1280);
// Programs send in bursts, which would trip thresholds of a few packets on an idle fabric.
constexpr std::int64_t kLeastQueuePackets = 16;

void raise_thresholds(sim::Setup& setup, const fabric::SwitchingSettings& requested, Bytes packet) {
  fabric::SwitchingSettings& switching = setup.scenario.switching;
  const Bytes least = packet * kLeastQueuePackets;
  std::vector<std::string_view> overruled;
  const auto raise = [&](std::string_view key, std::optional<Bytes>& size, const std::optional<Bytes>& asked,
                         Bytes least_default) {
    if (!size) return;
    if (asked && *asked < least) overruled.push_back(key);
    size = std::max(*size, asked ? least : least_default);
  };
  raise("switching.ecn.kmin", switching.ecn.kmin, requested.ecn.kmin, least);
  raise("switching.ecn.kmax", switching.ecn.kmax, requested.ecn.kmax, least * 2);
  for (fabric::TrafficClass& each : setup.scenario.classes) {
    if (!each.ecn.kmin) continue;
    each.ecn.kmin = std::max(*each.ecn.kmin, least);
    each.ecn.kmax = std::max(*each.ecn.kmax, least * 2);
  }
  raise("switching.data_queue", switching.data_queue, requested.data_queue, least * 5 / 2);
  raise("switching.last_hop_queue", switching.last_hop_queue, requested.last_hop_queue,
        requested.data_queue ? least : least * 4);
  raise("switching.priority_queue", switching.priority_queue, requested.priority_queue, least);
  Bytes& buffer = *setup.scenario.fabric.switch_buffer;
  if (buffer.scaled(switching.alpha) < least) {
    buffer += least.scaled(1 / switching.alpha);
    overruled.emplace_back("fabric.switch_buffer");
  }
  if (overruled.empty()) return;
  setup.notes.push_back(fmt::format("Queue thresholds are at least {} packets in the lab, which raised {}.",
                                    kLeastQueuePackets, fmt::join(overruled, ", ")));
}

// The software device would refuse these too, but under the names of variables that the user never set.
void check_device_settings(const sim::TransportSettings& transport) {
  const auto refuse = [](const char* key, const std::string& most) {
    throw SettingError({key}, fmt::format("{} can be at most {} in the lab", key, most));
  };
  if (transport.evs > net::kMostEvs) refuse("transport.evs", grouped(net::kMostEvs));
  if (transport.nscc.max_window.value_or(Bytes()) > net::kLargestWindow)
    refuse("transport.nscc.max_window", to_text(net::kLargestWindow));
}

// Any DSCP that no class has is the default class's.
void map_dscps(Plan& plan) {
  const std::vector<fabric::TrafficClass>& classes = plan.setup.scenario.classes;
  for (std::uint32_t index = 1; index < classes.size(); ++index) {
    const std::uint32_t dscp = classes[index].dscp.value_or(index);
    ClassId& entry = plan.classes_by_dscp.at(dscp);
    if (entry != kDefaultClass || dscp == wire::Dscps().control) {
      const std::string& other = classes[index_of(entry)].name;
      throw SettingError(
          {fmt::format("classes.{}.dscp", classes[index].name), fmt::format("classes.{}.dscp", other)},
          fmt::format("class {} cannot have DSCP {}, which is that of {}", classes[index].name, dscp,
                      entry != kDefaultClass ? "class " + other : "control packets"));
    }
    entry = static_cast<ClassId>(index);
  }
}

Host find_host(const topology::Topology& topology, const std::string& name, const char* option) {
  const std::optional<NodeId> node = topology.find(name);
  if (!node || !topology.is_nic(*node)) {
    throw InputError({option}, fmt::format("there is no host {}; they run from h0 to h{}", in_quotes(name),
                                           topology.compute_gpus() - 1));
  }
  const GpuId gpu{index_of(*node)};
  const NicAddress address = topology.address_of(gpu);
  if (index_of(address) >= kAddressesInPlane) {
    throw InputError({option}, fmt::format("{} is beyond the {} hosts that the lab has addresses for", name,
                                           grouped(kAddressesInPlane)));
  }
  return {name, gpu, address, topology.ports(*node)};
}

void add_hosts(Plan& plan) {
  const auto add = [&](std::string& name, const char* option) {
    Host host = find_host(*plan.setup.topology, name, option);
    const auto known = std::ranges::find(plan.hosts, host.gpu, &Host::gpu);
    if (known == plan.hosts.end()) {
      plan.hosts.push_back(std::move(host));
    } else {
      name = known->name;
    }
  };
  for (Command& command : plan.commands) {
    for (std::string& host : command.ranks) add(host, "--mpi");
    add(command.host, "--on");
  }
  if (plan.hosts.size() > kMostHosts) {
    throw InputError({"--on"}, fmt::format("a lab has at most {} hosts", kMostHosts));
  }
}

}  // namespace

HostIndex Plan::host_of(const Command& command) const {
  return static_cast<HostIndex>(std::ranges::find(hosts, command.host, &Host::name) - hosts.begin());
}

Rate Plan::port_rate(const Host& host, PortIndex port) const {
  return setup.topology->cable(node_of(host.gpu), port).rate;
}

Plan make_plan(sim::Scenario scenario, std::vector<Command> commands) {
  if (commands.empty()) {
    throw InputError(
        "there is nothing to run: give --on HOST COMMAND or --mpi HOSTS COMMAND (see `weft lab --help`)");
  }
  // The jobs may be all that gives the cluster its size.
  if (!scenario.cluster.gpus && !scenario.given_fabric) {
    scenario.cluster.gpus = workload::gpus_needed(scenario.jobs);
  }
  if (!scenario.given_fabric && scenario.cluster.gpus.value_or(0) == 0) {
    throw SettingError({"cluster.gpus"}, "the cluster has no size: set cluster.gpus");
  }
  if (sim::has_gsp_in_nic(scenario)) {
    throw SettingError(
        {"switching.container.in_nic", "design"},
        "a lab host has an ordinary NIC, so the GSPs must be in the switches, as in the design gse");
  }
  check_device_settings(scenario.transport);
  scenario.jobs.clear();
  scenario.fidelity = sim::Fidelity::kPacket;
  scenario.operations = {};
  // The software device has neither option, and frames that a lab port wraps in SRv6 should have the same
  // overhead as the device's own.
  scenario.transport.srh = false;
  if (scenario.switching.kind == fabric::SwitchingKind::kSrv6) scenario.transport.ip.reset();
  for (fabric::FaultSpec& fault : scenario.faults) {
    if (!fabric::is_dead_from_start(fault)) fault.at += kFaultOrigin;
    if (fault.until) *fault.until += kFaultOrigin;
  }

  const sim::TransportSettings transport = scenario.transport;
  const fabric::SwitchingSettings switching = scenario.switching;
  const Bytes mtu = std::max(transport.mtu + kRoomForHeaders, kLeastIpv6Mtu);
  // Lossless switches keep headroom for the largest frame, which here is whatever an interface lets through.
  if (sim::has_flow_control(scenario)) scenario.transport.mtu = mtu;

  Plan plan{.setup = sim::prepare(std::move(scenario)),
            .requested = transport,
            .interface_mtu = static_cast<std::uint32_t>(mtu.count()),
            .commands = std::move(commands)};
  raise_thresholds(plan.setup, switching, mtu);
  map_dscps(plan);
  add_hosts(plan);
  if (const Rate rate = plan.setup.topology->nic_rate(plan.hosts.front().gpu); rate > kFastestFilled) {
    plan.setup.notes.push_back(fmt::format(
        "The lab cannot fill a NIC of {}, so the machine and not the fabric limits the goodput. Set "
        "cluster.nic_rate to hundreds of Mb/s.",
        to_text(rate)));
  }
  return plan;
}

}  // namespace weft::lab
