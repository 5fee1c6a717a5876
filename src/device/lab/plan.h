// What a lab is to run: a scenario adapted to real hosts, and the commands on them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/ids.h"
#include "device/lab/delivery.h"
#include "sim/scenario/setup.h"

namespace weft::lab {

// Link conditions are fixed functions of time, but the faults' clock starts only with the last command. So
// every fault is put off by this much, and the fabric's clock jumps here at that moment.
inline constexpr Time kFaultOrigin = Time::seconds(86'400);

struct Host {
  std::string name;
  GpuId gpu{};
  NicAddress address{};
  std::uint32_t ports = 0;
};

struct Command {
  std::string host;
  std::string text;
  std::vector<std::string> ranks;  // their hosts, if it is an MPI job. It is launched from `host`
};

struct Plan {
  sim::Setup setup;                  // without jobs, and with the faults put off
  sim::TransportSettings requested;  // before any default was derived
  std::uint32_t interface_mtu = 0;
  std::vector<Host> hosts;
  std::vector<Command> commands;  // each names its host as `hosts` does
  std::array<ClassId, 64> classes_by_dscp{};

  const Host& host(HostIndex index) const { return hosts[index_of(index)]; }
  HostIndex host_of(const Command& command) const;
  Rate port_rate(const Host& host, PortIndex port) const;
  bool has_source_routes() const { return setup.scenario.switching.kind == fabric::SwitchingKind::kSrv6; }
};

// Throws a SettingError, or an InputError about --on or --mpi.
Plan make_plan(sim::Scenario scenario, std::vector<Command> commands);

}  // namespace weft::lab
