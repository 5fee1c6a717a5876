// The lab's networks: one for each host, and one of its own that holds the far end of every host's veths.
// They have no names and last only while a process holds them, so nothing has to be cleaned up.
#pragma once

#include <string>
#include <vector>

#include "core/descriptor.h"
#include "device/lab/plan.h"

namespace weft::lab {

class Namespaces {
 public:
  // Moves this process, which must have one thread, into a user namespace and the lab's network for good.
  explicit Namespaces(const Plan& plan);

  const Descriptor& network_of(HostIndex host) const { return hosts_[index_of(host)]; }
  // The host sees its interface's carrier come or go.
  void set_carrier(HostPort port, bool up) const;

  // What could not be set up, and was done without.
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  void add_host(const Plan& plan, HostIndex index);
  void add_management(HostIndex hub) const;

  Descriptor own_;
  Descriptor control_;  // a socket in the lab's network
  std::vector<Descriptor> hosts_;
  std::vector<std::string> warnings_;
};

void enter_network(const Descriptor& network);

}  // namespace weft::lab
