// How mpirun starts a rank on each host of the lab, with Open MPI or MPICH, and makes them use MRC.
//
// As in a real cluster, the launcher reaches the hosts over a management network, which no fault touches.
#pragma once

#include <string>
#include <vector>

#include "device/lab/hosts/device_config.h"
#include "device/lab/plan.h"

namespace weft::lab {

// Where a host's namespaces can be opened, and its variables.
struct HostAccess {
  std::string name;
  std::string network;
  std::string names;
  Variables variables;
};

// Lines for `ip`. The host that launches has a bridge, with a cable to each other host.
std::string management_hub_batch(HostIndex hub);
std::string management_cable_batch(HostIndex host, const std::string& network);
std::string management_host_batch(HostIndex host);

// A shell script that stands in for ssh.
std::string remote_shell_script(const std::vector<HostAccess>& hosts);
// A shell script that runs `command` with the variables of its host, in place of those that mpirun passes on.
std::string rank_script(const std::vector<HostAccess>& hosts, const std::string& command);
// These take the paths of the two scripts.
std::string launch_line(const Command& job, const std::string& rank);
Variables launch_variables(HostIndex hub, const std::string& remote_shell);

}  // namespace weft::lab
