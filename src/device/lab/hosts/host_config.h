// How a lab host's network is set up, as text: its interfaces, routes and names.
#pragma once

#include <string>

#include "device/lab/plan.h"
#include "network/wire/envelope.h"

namespace weft::lab {

// The lab's ends of the veths are numbered from their hosts' ports.
int cable_index(HostPort port);
HostPort port_of_cable(int index);
std::string cable_name(HostPort port);

// For `ip`, in the lab's own namespace. `network` is the path of the host's.
std::string cable_batch(const Plan& plan, HostIndex host, const std::string& network);
// For `ip -4` or `ip -6`, in the host's namespace.
std::string address_batch(const Plan& plan, const Host& host, wire::IpVersion version);
// For `tc`. A veth takes any amount at once, so a queue at the link's rate gives sockets their back-pressure.
std::string shaper_batch(const Plan& plan, const Host& host);

// In the form of /etc/hosts.
std::string hosts_file(const Plan& plan);

}  // namespace weft::lab
